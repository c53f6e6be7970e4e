// The plan editor: its tools, the selected point or access point, and the list of points.
import { button, byId, byName, counted, element, isUnnamed, showSome } from "./dom.js";
import { change, state, undo } from "./floor-state.js";
import { showSources } from "./floor-sources.js";
import { cornersOf, flat, snapped } from "./floor-zones.js";
import { Plan } from "./plan.js";

const { pointUrl, editUrl } = byId("editor").dataset;
const unscaled = Boolean(state.floor.image && !state.floor.extent);
const plan = new Plan(byId("plan"), { passive: !editUrl });
const panel = byId("selected");
let selected = null; // {action: "point", "radio" or "zone", id}
let corners = [];

const tool = () => document.querySelector("[name=tool]:checked")?.value ?? "move";
const listOf = (action) => ({ point: state.points, radio: state.radios, zone: state.zones })[action];
const selectedItem = () => selected && listOf(selected.action).find((item) => item.id === selected.id);
const described = (action, { id, name, x, y }) => ({ action, id, name, x, y });
const takeBack = (ids) => ({ action: "take-back", ids });
const outdated = new Set(state.outdated);
const pointKind = (point) => (!point.calibration ? "faint" : state.scans[point.id] && !outdated.has(point.id) ? "done" : "open");

const outlining = () => ["area", "zone"].includes(tool());
const measuring = () => ["scale", "earth"].includes(tool());
const walls = state.walls.map(([x1, y1, x2, y2]) => ({ kind: "wall", spots: [{ x: x1, y: y1 }, { x: x2, y: y2 }] }));
const boundary = state.outline.length ? [{ kind: "boundary", spots: [...state.outline, state.outline[0]].map(([x, y]) => ({ x, y })) }] : [];
const gone = (item) => Boolean(item.removed || item.retired_at);
const handle = (position) => ({ ...position, kind: "corner", movable: true, selected: true });

function drawPlan() {
  const drawing = outlining() || measuring();
  const marker = (action, item, kind) => ({
    ...described(action, item), kind, label: item.name, movable: Boolean(editUrl) && !drawing,
    selected: selected?.action === action && selected.id === item.id,
  });
  const standing = [
    ...state.points.filter((point) => point.x !== null && !gone(point)).map((point) => marker("point", point, pointKind(point))),
    ...state.radios.map((radio) => marker("radio", radio, radio.planned ? "radio planned" : "radio")),
  ];
  plan.markers = [...(unscaled ? [] : standing), ...corners];
  plan.zones = unscaled ? [] : state.zones.map((zone) => ({ ...zone, selected: selected?.action === "zone" && selected.id === zone.id }));
  drawLines();
  if (!editUrl) return;
  byId("fill").disabled = byId("add-zone").disabled = corners.length < 2;
  if (byId("ruler")) byId("set-ruler").disabled = corners.length < 2;
  if (tool() === "earth") corners.forEach((corner, index) => ["x", "y"].forEach((axis) => (byId("earth").elements[axis + (index + 1)].value = corner[axis])));
}

function drawLines() {
  const [one, other] = corners;
  const outline = corners.length === 2 ? [one, { x: one.x, y: other.y }, other, { x: other.x, y: one.y }] : corners;
  plan.lines = [...(unscaled ? [] : [...boundary, ...walls]), ...(one ? [measuring() ? { kind: "ruler", spots: corners } : { kind: "area", spots: [...outline, one] }] : [])];
  plan.draw();
}

function drawList() {
  const text = byId("find").value.trim().toLowerCase();
  const all = ["point", "radio", "zone"].flatMap((action) => listOf(action).map((item) => [action, item, action === "point" && isUnnamed(item.name, item)]));
  const found = all.filter(([, item]) => item.name.toLowerCase().includes(text)).sort(([, one, late], [, other, later]) => late - later || byName(one.name, other.name));
  const row = ([action, item, unnamed]) => {
    const note = action === "zone" ? "Zone" : item.planned ? "Planned access point" : action === "radio" ? `Access point, ${counted(item.sources.length, "BSSID")}` : !item.calibration ? "Only in checks" : counted(state.scans[item.id] ?? 0, "scan");
    const choose = () => {
      select(action, item.id);
      byId("editor").scrollIntoView({ block: "start" });
    };
    return element("tr", {},
      element("td", {}, button(unnamed ? "Unnamed" : item.name, choose, "btn btn-link p-0 text-start text-break")),
      element("td", { className: "text-secondary" }, action === "zone" ? "" : item.x === null ? "Only a name" : `${item.x.toFixed(1)}, ${item.y.toFixed(1)} m`),
      element("td", { className: "text-end" }, gone(item) && editUrl ? button("Bring back", () => setRemoved(item, false)) : note));
  };
  showSome(byId("listed"), found.filter(([, item]) => !gone(item)), row);
  showSome(byId("retired"), found.filter(([, item]) => gone(item) && !item.removed), row);
  showSome(byId("removed"), found.filter(([, item]) => item.removed), row);
  for (const list of ["retired", "removed"]) byId(`${list}-part`).hidden = !byId(list).children.length;
  byId("list-part").hidden = !all.length;
  const points = state.points.filter((point) => point.calibration && !gone(point));
  const waiting = points.filter((point) => !state.scans[point.id]).length;
  const again = points.filter((point) => outdated.has(point.id)).length;
  const progress = again ? `; ${again + waiting} still to survey for the accepted plan` : !waiting ? ", all with scans" : waiting === points.length ? ", with no scans yet" : `; ${waiting} with no scans yet`;
  const zones = state.zones.length ? ` ${counted(state.zones.length, "zone")}.` : "";
  const planned = state.radios.filter((radio) => radio.planned).length;
  const radios = planned ? ` ${counted(state.radios.length - planned, "access point")} installed, and ${planned} planned.` : "";
  if (!unscaled) byId("planned-key").hidden = !planned;
  if (!unscaled) byId("summary").textContent = (points.length ? `${counted(points.length, "calibration point")}${progress}.` : "This floor has no calibration points yet.") + radios + zones;
  byId("next-steps").hidden = !points.length && !("planned" in byId("next-steps").dataset);
}

function drawPanel() {
  const item = selectedItem();
  panel.hidden = !item;
  if (!item) return;
  const [radio, zone] = [selected.action === "radio", selected.action === "zone"];
  for (const name of ["name", "x", "y"]) panel.elements[name].value = item[name] ?? "";
  if (selected.action === "point" && isUnnamed(item.name, item)) panel.elements.name.value = "";
  for (const axis of ["x", "y"]) panel.elements[axis].parentElement.hidden = zone;
  byId("selected-kind").textContent = zone ? "Zone" : radio ? "Access point" : item.removed ? "Removed point" : item.retired_at ? "Retired point" : "Point";
  byId("installed-part").hidden = !radio;
  byId("installed").checked = !item.planned;
  byId("unplaced").hidden = item.x !== null || unscaled || !editUrl;
  Object.assign(byId("fingerprint"), { hidden: radio || zone || !pointUrl || !state.scans[item.id], href: pointUrl.replace(/0$/, item.id) });
  if (editUrl) byId("remove").textContent = gone(item) ? "Bring back" : "Remove";
  showSources(radio ? item : null);
}

function select(action, id, reveal = true) {
  selected = id ? { action, id } : null;
  const item = selectedItem();
  if (item && item.x !== null && !unscaled && reveal) plan.reveal(action === "zone" ? { x: item.polygons[0][0][0][0], y: item.polygons[0][0][0][1] } : item);
  showCorners();
  drawPlan();
  drawPanel();
}

// The selected zone's corners can be dragged, unless a tool is collecting corners of its own.
function showCorners() {
  if (outlining() || measuring()) return;
  const zone = editUrl && selected?.action === "zone" && selectedItem();
  corners = ((zone && cornersOf(zone)) || []).map(handle);
}

// Only what the user changed is sent, so that a rename here never undoes someone else's move.
function save(action, item, changes) {
  const differs = (name) => name in changes && String(changes[name]) !== String(item[name] ?? "");
  const names = [...(differs("name") ? ["name"] : []), ...(differs("x") || differs("y") ? ["x", "y"] : [])];
  const part = (values) => ({ action, id: item.id, ...Object.fromEntries(names.map((name) => [name, values[name]])) });
  const before = part(item);
  if (names.length) return change(part(changes), () => before);
}

function setRemoved(point, removed) {
  const [action, inverse] = removed ? ["remove", "restore"] : point.removed ? ["restore", "remove"] : ["reinstate", "retire"];
  return change({ action, ids: point.id }, () => ({ action: inverse, ids: point.id }));
}

plan.onTap = async (position, marker) => {
  const item = selectedItem();
  if (outlining() || measuring()) {
    const spot = tool() === "zone" ? snapped(position, state.zones, plan.scale) : position;
    // People close an outline by tapping its first corner again.
    if (outlining() && corners.includes(marker)) return;
    corners = [...(measuring() && corners.length === 2 ? [] : corners), handle(spot)];
    corners.forEach((corner, index) => (corner.label = measuring() ? ["First spot", "Second spot"][index] : ""));
    drawPlan();
  } else if (marker) {
    if (!marker.action) return;
    select(marker.action, marker.id);
    panel.querySelector("fieldset").scrollIntoView({ block: "nearest" });
  } else if (editUrl && item?.x === null) save("point", item, position);
  else if (tool() === "move") select("zone", plan.zoneAt(position)?.id, false);
  else {
    const action = tool();
    const ids = await change({ action, ...position }, (added) => (action === "point" ? takeBack(added) : { action: "remove-radio", id: added[0] }));
    select(action, ids?.[0]);
  }
};

plan.onDrag = drawLines;
plan.onMove = (marker, from) => {
  if (!marker.action && !outlining() && !measuring()) {
    const zone = selectedItem();
    Object.assign(marker, snapped(marker, state.zones.filter((other) => other !== zone), plan.scale));
    const outline = (spots) => ({ action: "zone", id: zone.id, corners: flat(spots) });
    return change(outline(corners), () => outline(cornersOf(zone)));
  }
  if (!marker.action) return drawPlan();
  selected = { action: marker.action, id: marker.id };
  save(marker.action, { ...marker, ...from }, { x: marker.x, y: marker.y });
};

state.onChange = (error) => {
  Object.assign(byId("problem"), { textContent: error ?? "", hidden: !error });
  if (error) byId("problem").scrollIntoView({ block: "nearest" });
  if (editUrl) byId("undo").disabled = !state.history.length;
  showCorners();
  drawPlan();
  drawList();
  drawPanel();
};

function showTool() {
  corners = [];
  for (const part of document.querySelectorAll("[data-tool]")) part.hidden = part.dataset.tool !== tool();
  select(null);
}

// Ignores a control until its last change is answered.
async function once(control, send) {
  if (control.ariaBusy) return;
  control.ariaBusy = "true";
  await Promise.resolve(send()).finally(() => (control.ariaBusy = null));
}

function onSubmit(form, handle) {
  form.onsubmit = (event) => {
    event.preventDefault();
    once(form, () => handle(Object.fromEntries(new FormData(form))));
  };
}

if (editUrl) {
  byId("tools").onchange = showTool;
  byId("undo").onclick = () => once(byId("undo"), undo);
  byId("clear-area").onclick = byId("clear-zone").onclick = showTool;
  onSubmit(panel, (fields) => save(selected.action, selectedItem(), { ...fields, name: fields.name || selectedItem().name }));
  onSubmit(byId("zone"), async ({ name }) => {
    if (!(await change({ action: "zone", name, corners: flat(corners) }, ([id]) => ({ action: "remove-zone", id })))) return;
    byId("zone").reset();
    showTool();
  });
  onSubmit(byId("names"), async (fields) => (await change({ action: "names", ...fields }, takeBack)) && byId("names").reset());
  onSubmit(byId("area"), async ({ spacing }) => {
    if (await change({ action: "grid", spacing, corners: flat(corners) }, takeBack)) showTool();
  });
  byId("installed").onchange = ({ target }) => {
    const [action, inverse] = target.checked ? ["installed", "planned"] : ["planned", "installed"];
    const ids = selected.id;
    change({ action, ids }, () => ({ action: inverse, ids }));
  };
  byId("remove").onclick = () => once(panel, async () => {
    const item = selectedItem();
    if (selected.action === "point") await setRemoved(item, !gone(item));
    else if (selected.action === "zone") {
      const outline = cornersOf(item);
      if (!outline && !confirm(`Remove ${item.name}? Only its GeoJSON file can bring it back.`)) return;
      await change({ action: "remove-zone", id: item.id }, outline && (() => ({ action: "zone", name: item.name, corners: flat(outline), formerId: item.id })));
    } else await change({ action: "remove-radio", id: item.id }, () => ({ ...described("radio", item), id: null, formerId: item.id, sources: item.sources, planned: item.planned, new_since: item.new_since }));
    select(null);
  });
  byId("ruler")?.addEventListener("formdata", ({ formData }) => {
    const [left, bottom, right, top] = plan.extent;
    corners.forEach(({ x, y }, index) => {
      formData.set(`u${index + 1}`, (x - left) / (right - left));
      formData.set(`v${index + 1}`, (y - bottom) / (top - bottom));
    });
  });
}
byId("find").oninput = drawList;
showTool();
state.onChange();
plan.show(state.floor, { inPixels: unscaled });
