// Ties each slider to its number, and redraws the theory page in place as they move.
import { byId } from "../editor/dom.js";
import { draw } from "../js/figures.js";

const form = byId("sliders");
const number = (name) => form.elements[name].valueAsNumber;
const logarithmic = (low, high) => ({
  value: (share) => low * (high / low) ** share,
  share: (value) => Math.log(value / low) / Math.log(high / low),
});
const SCALES = {
  sources: logarithmic(1, 1000),
  separability: logarithmic(0.1, 10),
  allowed: logarithmic(0.01, 50),
  margin: {
    value: (share) => (Math.max(share, 0.005) * number("separability")) / 2,
    share: (value) => (2 * value) / number("separability"),
  },
};
const slider = (name) => form.querySelector(`[data-for="${name}"]`);

function readSlider(name) {
  const value = SCALES[name].value(slider(name).value / slider(name).max);
  const rounded = name === "sources" ? Math.round(value) : Number(value.toPrecision(name === "margin" ? 3 : 2));
  form.elements[name].value = name === "margin" ? Math.min(rounded, number("separability") / 2) : rounded;
}

function placeSlider(name) {
  slider(name).value = SCALES[name].share(number(name)) * slider(name).max;
}

// An answer to other inputs must not stand beside these.
function showFailure(failed) {
  byId("failed").hidden = !failed;
  for (const id of ["answer", "findings", "charts"]) byId(id).hidden = failed;
}

let marginTyped = new URLSearchParams(location.search).has("margin") && number("margin") !== number("separability") / 2;
let loading = false;
let again = false;
async function refresh() {
  again = loading;
  if (loading) return;
  loading = true;
  try {
    const address = `?${new URLSearchParams(new FormData(form))}`;
    const html = await fetch(address).then((response) => response.ok && response.text()).catch(() => false);
    showFailure(!html);
    if (!html) return;
    const page = new DOMParser().parseFromString(html, "text/html");
    const figures = [...page.querySelectorAll("figure.chart")];
    byId("charts").hidden = !figures.length;
    // Signed out, or the page was opened with figures that gave no charts.
    if (!page.getElementById("answer") || figures.some(({ id }) => !byId(id))) return location.assign(address);
    history.replaceState(null, "", address);
    for (const part of page.querySelectorAll("[data-live]")) byId(part.id).replaceChildren(...part.childNodes);
    for (const figure of figures) {
      const shown = byId(figure.id);
      shown.querySelector("figcaption").replaceWith(figure.querySelector("figcaption"));
      await draw(shown.querySelector(".plot"), JSON.parse(figure.querySelector("[data-figure]").textContent));
    }
  } finally {
    loading = false;
    if (again) refresh();
  }
}

form.addEventListener("input", ({ target }) => {
  const name = target.dataset.for ?? target.name;
  if (target.dataset.for) readSlider(name);
  else placeSlider(name);
  if (name === "margin") marginTyped = !target.dataset.for;
  // The margin cannot exceed half the separability, so one that nobody typed keeps its share of that.
  if (name === "separability" && number(name) > 0) (marginTyped ? placeSlider : readSlider)("margin");
  refresh();
});
byId("retry").onclick = refresh;
form.addEventListener("submit", (event) => event.preventDefault());
Object.keys(SCALES).forEach(placeSlider);
