// The scenario's plan: drawing and dragging, each step saved at once, with the forecast following.
import { button, element } from "../editor/dom.js";
import { Plan } from "../editor/plan.js";
import { Draft, merged, same } from "./draft.js";
import { linesOf, markersOf } from "./scene.js";

const HINTS = {
  move: "Drag an access point or a corner, and the forecast follows. Arrow keys move the selected one; Delete removes it.",
  added: "Click where a new access point should go.",
  existing: "Click where an access point hangs today.",
  wall: "Click each end of a wall, and go on clicking for the next. Double-click or press Esc to stop.",
  outline: "Click the floor’s corners in order. Click the first again, or press Enter, to close the outline.",
  erase: "Click an access point, a wall or a corner to remove it.",
};
const RETRY_MS = 5000;
const SNAP_PIXELS = 9;
const ARROWS = { ArrowLeft: [-0.5, 0], ArrowRight: [0.5, 0], ArrowUp: [0, 0.5], ArrowDown: [0, -0.5] };

const editor = document.getElementById("editor");
const [hint, material, undo, handles] = ["hint", "material", "undo", "handles"].map((id) => document.getElementById(id));
const read = (id) => JSON.parse(document.getElementById(id).textContent);
const editable = "save" in editor.dataset;
const plan = new Plan(document.getElementById("plan"), { passive: !editable });

let state = read("plan-state");
let base = structuredClone(state.drawing); // as the server has it
let tool = "move";
let sketch = [];
let selected = null;
let unsaved = 0;
let saving = Promise.resolve();
let failing = false;
let retry;
const earlier = [];
const draft = new Draft(editor.dataset.save);
// It has a place of its own, since the hint changes with each tool.
const warning = element("p", { id: "unsaved", className: "alert alert-danger py-2 my-1 d-print-none", role: "alert", hidden: true });
hint.before(warning);

function draw() {
  const isSelected = (marker) => selected && marker.part === selected.part && marker.index === selected.index;
  // The marker in the user's hand must stay the one that is drawn.
  if (plan.dragging) return;
  plan.markers = markersOf(state, editable).map((marker) => ({ ...marker, selected: isSelected(marker), movable: editable && marker.part && tool === "move" }));
  drawLines();
  if (editable) listHandles(plan.markers.filter((marker) => marker.part));
}

function drawLines(pointer, drawing = state.drawing) {
  plan.lines = linesOf({ ...state, drawing }, pointer ? [...sketch, pointer] : sketch);
  plan.draw();
}

// The canvas is one picture, so the Tab key and screen readers get a button for each thing on it that moves.
function listHandles(markers) {
  while (handles.children.length > markers.length) handles.lastChild.remove();
  markers.forEach((marker, index) => {
    const onfocus = () => {
      select(marker);
      plan.reveal(marker);
    };
    Object.assign(handles.children[index] ?? handles.appendChild(element("button", { type: "button" })), { textContent: marker.title, onfocus });
  });
}

function select(marker) {
  selected = marker?.part ? { part: marker.part, index: marker.index } : null;
  draw();
}

function say(words, problem = false) {
  hint.textContent = words;
  hint.classList.toggle("text-danger", problem);
}

// An answer that is already on its way predates the change, so the next one is asked for after it.
function askForForecast() {
  if (document.querySelector("#answer:is(.htmx-request, .htmx-added, .htmx-settling)")) setTimeout(askForForecast, 30);
  else document.body.dispatchEvent(new Event("plan-changed"));
}

// Saves run one after another, since each needs the revision that the last one gave.
function save(search) {
  unsaved += 1;
  undo.disabled = !earlier.length;
  clearTimeout(retry);
  draft.keep(base, state.drawing);
  saving = saving.then(async () => {
    try {
      if (unsaved > 1 && !search) return;
      await send(search);
      failing = false;
      askForForecast();
    } catch {
      warn("Your drawing is not saved. This browser keeps it, and goes on trying. Check the connection, and that you are signed in.");
      failing = true;
      retry = setTimeout(save, RETRY_MS, search);
    } finally {
      unsaved -= 1;
    }
  });
}

async function send(search) {
  const { revision, drawing } = structuredClone({ revision: state.revision, drawing: state.drawing });
  const response = await fetch(editor.dataset.save, {
    method: "POST",
    headers: { "Content-Type": "application/json", "X-CSRFToken": editor.dataset.token },
    body: JSON.stringify({ revision, drawing, search }),
  });
  const { error, notice, ...saved } = await response.json();
  const mine = { base, drawing: state.drawing };
  Object.assign(state, saved);
  base = structuredClone(saved.drawing ?? drawing);
  // A suggestion that has just finished changes only the new access points, so a wall drawn meanwhile still stands.
  const both = error && state.revision > revision && merged(mine, base);
  if (both) state.drawing = both;
  if (error) draw();
  if (both) return send(search);
  warning.hidden = true;
  if (unsaved > 1) draft.keep(base, state.drawing);
  else draft.drop();
  // Much may have been drawn with no connection, so it is not thrown away unasked.
  if (error && failing) offer(mine);
  say(error ?? notice ?? HINTS[tool], Boolean(error));
}

function warn(...content) {
  warning.replaceChildren(...content);
  warning.hidden = false;
}

function offer(kept) {
  const settle = (then) => () => {
    warning.hidden = true;
    draft.drop();
    then();
  };
  draft.keep(kept.base, kept.drawing);
  warn(
    "This browser has a drawing that was never saved. It would replace the one below. ",
    button("Use my drawing", settle(() => edit((current) => Object.assign(current, kept.drawing)))), " ",
    button("Discard it", settle(() => {})),
  );
}

function recover() {
  const kept = draft.read();
  if (!kept) return;
  const both = merged(kept, base);
  if (!both) offer(kept);
  else if (same(both, base)) draft.drop();
  else edit((drawing) => Object.assign(drawing, both));
}

function edit(change, search) {
  earlier.push(structuredClone(state.drawing));
  change(state.drawing);
  draw();
  save(search);
}

function choose(chosen) {
  tool = editor.dataset.active = chosen;
  sketch = [];
  selected = null;
  material.hidden = tool !== "wall";
  for (const each of editor.querySelectorAll("[data-tool]")) {
    each.classList.toggle("active", each.dataset.tool === tool);
    each.ariaPressed = each.dataset.tool === tool;
  }
  say(HINTS[tool]);
  draw();
}

const rounded = (spot) => spot.map((value) => Math.round(value * 10) / 10);
const near = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]) < SNAP_PIXELS / plan.scale;

// Lines snap to ends that are there, and to the horizontal and the vertical.
function snapped(spot) {
  const ends = [...sketch, ...state.drawing.outline, ...state.drawing.walls.flatMap((wall) => [wall.slice(0, 2), wall.slice(2, 4)])];
  const last = sketch.at(-1) ?? [];
  const square = rounded(spot).map((value, axis) => (Math.abs(value - last[axis]) < SNAP_PIXELS / plan.scale ? last[axis] : value));
  return [...(ends.find((end) => near(end, spot)) ?? square)];
}

function closeOutline() {
  const corners = sketch;
  choose("move");
  edit((drawing) => (drawing.outline = corners));
}

function extendSketch(spot) {
  const last = sketch.at(-1);
  const again = last && near(last, spot);
  if (tool === "outline" && sketch.length > 2 && (again || near(sketch[0], spot))) return closeOutline();
  if (tool === "wall") sketch = again ? [] : [spot];
  else if (!again) sketch.push(spot);
  if (tool === "wall" && last && !again) edit((drawing) => drawing.walls.push([...last, ...spot, material.value]));
  draw();
}

function remove({ part, index }) {
  if (part === "outline" && state.drawing.outline.length <= 3) return say("The outline needs at least three corners.", true);
  selected = null;
  edit((drawing) => drawing[part].splice(index, 1));
}

plan.onTap = (position, marker) => {
  const spot = [position.x, position.y];
  if (!editable) return;
  if (tool === "move") select(marker);
  else if (tool === "erase") {
    const hit = marker?.part ? marker : plan.lineAt(position, plan.lines.filter((line) => line.part));
    if (hit) remove(hit);
  } else if (tool === "wall" || tool === "outline") extendSketch(snapped(spot));
  else edit((drawing) => drawing[tool].push(rounded(spot)));
};
plan.onDoubleTap = () => sketch.length && extendSketch(sketch.at(-1));
plan.onHover = ({ x, y }) => sketch.length && drawLines(snapped([x, y]));
plan.onDrag = ({ part, index, x, y }) => drawLines(null, { ...state.drawing, [part]: state.drawing[part].with(index, [x, y]) });
plan.onMove = ({ part, index, x, y }) => {
  selected = { part, index };
  edit((drawing) => (drawing[part][index] = rounded([x, y])));
};

// This runs before Leaflet's own, which would pan by the same keys.
document.addEventListener("keydown", (event) => {
  if (!editable) return;
  const { part, index } = ([plan.surface, handles].some((each) => each.contains(event.target)) && selected) || {};
  const held = part && state.drawing[part][index];
  if (event.key === "Escape") choose(sketch.length ? tool : "move");
  else if (event.key === "Enter" && tool === "outline" && sketch.length > 2) closeOutline();
  else if (event.key === "z" && (event.ctrlKey || event.metaKey)) undo.click();
  else if (held && ["Delete", "Backspace"].includes(event.key)) remove(selected);
  else if (held && event.key in ARROWS) edit((drawing) => (drawing[part][index] = rounded(held.map((value, axis) => value + ARROWS[event.key][axis]))));
  else return;
  event.preventDefault();
  event.stopPropagation();
}, true);

editor.addEventListener("click", ({ target }) => {
  const { tool: chosen, search } = target.dataset;
  if (chosen) choose(chosen);
  if (search) edit(() => {}, search);
  if (target === undo) {
    state.drawing = earlier.pop();
    sketch = [];
    draw();
    save();
  }
});

document.addEventListener("htmx:afterSettle", () => {
  const sent = read("plan-state");
  if (plan.dragging || unsaved || failing || sent.revision < state.revision) return;
  const next = { ...sent, drawing: sent.revision > state.revision ? sent.drawing : state.drawing };
  if (same(next, state)) return;
  state = next;
  base = structuredClone(state.drawing);
  draw();
});

addEventListener("beforeunload", (event) => (unsaved || failing) && event.preventDefault());
addEventListener("online", () => failing && save());
if (editable) choose("move");
if (editable) recover();
draw();
const { zones, ...floor } = read("backdrop");
plan.zones = zones;
plan.show(floor);
