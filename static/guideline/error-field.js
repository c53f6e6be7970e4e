// The expected error, as coloured squares over a scenario's plan. They tint the points, which would hide them on a large floor.
import "./editor.js";

const { L } = window;
const { map } = document.getElementById("plan").plan;
const COLOURS = [[0, 114, 178], [245, 233, 184], [213, 94, 0]];
let shown = { text: "", layer: null };

function colour(share) {
  const along = Math.min(share, 1) * (COLOURS.length - 1);
  const from = Math.min(Math.floor(along), COLOURS.length - 2);
  return `rgb(${COLOURS[from].map((level, index) => Math.round(level + (along - from) * (COLOURS[from + 1][index] - level))).join(" ")})`;
}

// One pixel a square, which the browser stretches.
function overlay({ cell_m: side, cells }, scale) {
  const [xs, ys] = [0, 1].map((axis) => cells.map((cell) => cell[axis]));
  const [left, right, bottom, top] = [xs, ys].flatMap((values) => [Math.min(...values), Math.max(...values)]);
  const squares = (metres) => Math.round(metres / side);
  const canvas = Object.assign(document.createElement("canvas"), { width: squares(right - left) + 1, height: squares(top - bottom) + 1 });
  const context = canvas.getContext("2d");
  for (const [x, y, error] of cells) {
    context.fillStyle = colour(error / scale);
    context.fillRect(squares(x - left), squares(top - y), 1, 1);
  }
  const corners = [[bottom - side / 2, left - side / 2], [top + side / 2, right + side / 2]];
  return L.imageOverlay(canvas.toDataURL(), corners, { zIndex: 200, className: "error-field" });
}

function follow() {
  const { field, error_scale_m: scale } = JSON.parse(document.getElementById("plan-state").textContent);
  const text = JSON.stringify([field, scale]);
  if (text === shown.text) return;
  shown.layer?.remove();
  shown = { text, layer: field && overlay(field, scale).addTo(map) };
}

document.addEventListener("htmx:afterSettle", follow);
follow();
