// Draws each figure that the server describes, all with one Plotly template.

const AXIS = {
  automargin: true,
  gridcolor: "#e8edf1",
  linecolor: "#aab6c2",
  zeroline: false,
  title: { standoff: 8, font: { size: 13 } },
};
const TEMPLATE = {
  layout: {
    font: { family: getComputedStyle(document.body).fontFamily, size: 13, color: "#14283c" },
    colorway: ["#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9", "#6c757d"],
    margin: { l: 10, r: 10, t: 28, b: 10 },
    legend: { orientation: "h", x: 0, y: 1.02, yanchor: "bottom", font: { size: 12 }, tracegroupgap: 0 },
    hovermode: "closest",
    xaxis: AXIS,
    yaxis: AXIS,
  },
};
const CONFIG = {
  responsive: true,
  displaylogo: false,
  showSendToCloud: false,
  modeBarButtonsToRemove: ["select2d", "lasso2d", "autoScale2d"],
};

let plotly;
function loadPlotly() {
  plotly ??= new Promise((resolve, reject) => {
    const script = document.createElement("script");
    script.src = new URL("../plotly.min.js", import.meta.url);
    script.onload = () => resolve(window.Plotly);
    script.onerror = reject;
    document.head.append(script);
  });
  return plotly;
}

// A plan keeps its proportions, so its height follows from its extent and the width that the page gives it.
function fitPlan(plot, data, layout) {
  const corners = layout.meta.extent ?? [];
  const span = (axis, ends) => {
    const values = [...ends, ...data.flatMap((trace) => trace[axis] ?? [])].filter(Number.isFinite);
    return values.length ? [values.reduce((a, b) => Math.min(a, b)), values.reduce((a, b) => Math.max(a, b))] : [0, 10];
  };
  const [left, right] = span("x", [corners[0], corners[2]]);
  const [bottom, top] = span("y", [corners[1], corners[3]]);
  const pad = Math.max(1, 0.015 * (right - left));
  layout.xaxis.range ??= [left - pad, right + pad];
  layout.yaxis.range ??= [bottom - pad, top + pad];
  // A long building needs the whole row, where figures would otherwise stand side by side.
  plot.closest(".chart")?.classList.toggle("wide", right - left > 2 * (top - bottom + 2 * pad));
  const [width, depth] = [right - left + 2 * pad, top - bottom + 2 * pad];
  const across = plot.clientWidth - 110;
  const tallest = parseFloat(getComputedStyle(plot).maxHeight) || 620;
  const height = Math.min(Math.max((across * depth) / width + 70, 220), tallest);
  plot.style.height = `${Math.round(height)}px`;
  if (layout.meta.dots) sizeDots(data, layout, Math.min((across - 30) / width, (height - 70) / depth));
}

// Dots grow to fill the space between neighbours. Their labels show where they fit, and notes keep to their edges.
function sizeDots(data, layout, pixelsPerMetre) {
  const dots = data.flatMap((trace) => trace.x.map((x, index) => [x, trace.y[index]]));
  const gaps = dots
    .filter((_, index) => index % Math.ceil(dots.length / 100) === 0)
    .map(([x, y]) => dots.reduce((least, [u, v]) => Math.min(least, Math.hypot(u - x, v - y) || Infinity), Infinity))
    .sort((a, b) => a - b);
  const size = Math.min(Math.max(0.75 * gaps[gaps.length >> 2] * pixelsPerMetre, 7), 38);
  for (const trace of data) {
    trace.marker.size = trace.text ? size : Math.min(size, 10);
    trace.mode = trace.text && size >= 26 ? "markers+text" : "markers";
    trace.textfont = { ...trace.textfont, size: Math.round(size / 3.2) };
  }
  const standoff = size >= 26 ? size / 2 : 2;
  for (const note of layout.annotations ?? []) {
    Object.assign(note, note.showarrow === false ? { yshift: -size / 2 } : { standoff, startstandoff: standoff });
  }
}

export async function draw(plot, { data, layout }) {
  if (layout.meta?.plan) fitPlan(plot, data, layout);
  if (layout.height) Object.assign(plot.style, { height: `${layout.height}px`, maxHeight: "none" });
  const first = !plot.data;
  await (await loadPlotly()).react(plot, data, { template: TEMPLATE, ...layout }, CONFIG);
  if (first) {
    // A trace whose meta is {link: true} carries an address on this server as each point's customdata.
    plot.on("plotly_click", ({ points: [point] }) => {
      if (point.data.meta?.link && point.customdata) location.assign(point.customdata);
    });
  }
  plot.dataset.drawn = "";
  plot.dispatchEvent(new CustomEvent("figure-drawn", { bubbles: true }));
}

export function drawFigures(root) {
  for (const source of root.querySelectorAll("script[data-figure]:not([data-read])")) {
    source.dataset.read = "";
    draw(source.previousElementSibling, JSON.parse(source.textContent));
  }
}

// Plotly draws at the screen's width. With a viewBox, the print style can shrink a figure to the paper's.
const layers = () => document.querySelectorAll(".plot svg.main-svg");

addEventListener("beforeprint", () => {
  for (const layer of layers()) layer.setAttribute("viewBox", `0 0 ${layer.getAttribute("width")} ${layer.getAttribute("height")}`);
});
addEventListener("afterprint", () => layers().forEach((layer) => layer.removeAttribute("viewBox")));
