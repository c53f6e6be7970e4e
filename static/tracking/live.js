// The live map. Each answer holds all that is on the floor now, so a deleted device or a renamed floor needs no care here.
import { button, byId, byName, element } from "../editor/dom.js";
import { Dots } from "./dots.js";
import { FloorView, listFloors } from "./floor-view.js";
import { poll } from "./polling.js";

const MOST_NAMED = 8;
const TYPING_MS = 150;
const { nowUrl, deviceUrl, tracking } = byId("live").dataset;
const view = new FloorView(byId("plan"));
const dots = new Dots(view.plan);
// With a device and no floor, the map follows that device from floor to floor.
const asked = new URLSearchParams(location.search);
let [ground, version, answeredAt, drawn] = [null, "", null, null];
// The chosen device has yet to be brought into view; Enter waits for the first match.
let [sought, entered] = [asked.has("device"), false];

function choose(changes) {
  for (const [name, value] of Object.entries(changes)) value ? asked.set(name, value) : asked.delete(name);
  history.replaceState(null, "", asked.size ? `?${asked}` : location.pathname);
  ask();
}

function follow(name) {
  byId("search").value = "";
  sought = true;
  choose({ device: name, floor: null });
}

// Left alone while its content is the same, so that focus and a press that has begun stay where they are.
function fill(id, content, draw) {
  const [holder, key] = [byId(id), JSON.stringify(content)];
  if (holder.drawn !== key) holder.replaceChildren(...draw(content));
  holder.drawn = key;
}

// A text keeps the most room that it has needed, or the map below it would jump.
function say(id, text) {
  const holder = Object.assign(byId(id), { textContent: text });
  holder.style.minHeight = `${holder.offsetHeight}px`;
}

const nameButton = (name) => button(name, () => follow(name), "btn btn-link device-name");

function drawFound({ found, more }) {
  if (!found) return [];
  const rows = found.map(({ name, place }) => element("li", {}, nameButton(name), element("small", { className: "text-secondary" }, ` ${place}`)));
  const note = more ? "Type more of the name to see the others." : !rows.length && "No device has that in its name.";
  return note ? [...rows, element("li", { className: "text-secondary" }, note)] : rows;
}

function drawChosen(name) {
  if (!name) return [];
  const link = element("a", { href: `${deviceUrl}?${new URLSearchParams({ name })}` }, "Its history");
  return [link, button("Stop following", () => choose({ device: null, floor: ground?.id }))];
}

// Zones keep their cards, as among thousands of devices only some zones change at a time.
const cards = new Map();
function drawZones() {
  const { devices, counts } = drawn;
  const inside = Map.groupBy(devices, ({ zone }) => zone);
  const names = [...counts.keys()].sort((one, other) => !one - !other || byName(one, other));
  for (const name of cards.keys()) if (!counts.has(name)) cards.delete(name);
  for (const name of names) {
    const here = (inside.get(name) ?? []).map((device) => device.name).sort(byName);
    const card = cards.get(name) ?? cards.set(name, element("li")).get(name);
    const shown = card.whole ? here : here.slice(0, MOST_NAMED);
    const key = JSON.stringify([shown, counts.get(name)]);
    if (card.drawn === key) continue;
    const unfold = () => Object.assign(card, { whole: true }) && drawZones();
    const rest = here.length > shown.length && button(`and ${(here.length - shown.length).toLocaleString("en")} more`, unfold, "btn btn-link device-name text-secondary");
    const heading = element("h3", {}, element("span", {}, name || "In no zone"), element("span", {}, counts.get(name).toLocaleString("en")));
    Object.assign(card, { drawn: key, className: counts.get(name) ? "box" : "box vacant" }).replaceChildren(heading, ...shown.map(nameButton), rest || "");
  }
  const [list, wanted] = [byId("zones"), names.map((name) => cards.get(name))];
  if (wanted.length !== list.children.length || wanted.some((card, index) => list.children[index] !== card)) list.replaceChildren(...wanted);
}

function drawFloor(answer) {
  const devices = answer.devices.map(([name, x, y, radius, zone]) => ({ name, x, y, radius, zone }));
  const { chosen } = answer;
  const silent = chosen?.silent && chosen.floor === ground.id ? [chosen] : [];
  const placed = [...devices, ...silent].filter(({ x }) => x !== null);
  // A site of named rooms has nothing to draw.
  byId("map").hidden = !(placed.length || ground.extent || ground.zones.length || ground.points.length);
  byId("no-zones").hidden = answer.zoned;
  const counts = new Map(answer.counts);
  const counted = ({ name, polygons }) => ({ name: `${counts.get(name) ?? 0} in ${name}`, polygons, selected: counts.get(name) > 0 });
  if (view.ground?.id !== ground.id) dots.clear();
  const markers = dots.place(placed, chosen?.name);
  view.show(tracking === "on" ? ground : { ...ground, zones: ground.zones.map(counted) }, markers);
  const selected = markers.find((marker) => marker.selected);
  // The view keeps up with a device that walks out of it, and not with one that the user has panned away from.
  const inView = ({ x, y }) => view.plan.map.getBounds().contains([y, x]);
  if (selected && (sought || (selected.from && inView(selected.from))) && !inView(selected)) view.plan.reveal(selected);
  sought = false;
  dots.glide();
  drawn = { devices, counts };
  drawZones();
}

function onAnswer(answer) {
  if (answer.tracking !== tracking || !answer.floor) return location.reload();
  const first = entered && answer.found?.[0];
  entered = false;
  if (first) return follow(first.name);
  answeredAt = new Date();
  byId("trouble").hidden = true;
  byId("live").classList.remove("stale");
  say("answer", answer.sentence);
  byId("no-devices").hidden = answer.ever;
  byId("chosen").hidden = !answer.about;
  say("about", answer.about);
  fill("chosen-actions", answer.chosen?.name ?? null, drawChosen);
  fill("found", { found: answer.found, more: answer.more }, drawFound);
  listFloors(byId("floor"), answer.floors, answer.floor, ({ count }) => ` (${count.toLocaleString("en")})`);
  [ground, version] = [answer.ground ?? ground, answer.version];
  drawFloor(answer);
}

function trouble(text) {
  Object.assign(byId("trouble"), { textContent: text, hidden: false });
}

const ask = poll(
  () => `${nowUrl}?${new URLSearchParams([...asked, ["q", byId("search").value], ["version", version], ["shown", ground?.id ?? ""]])}`,
  {
    onAnswer,
    onOffline() {
      byId("live").classList.add("stale");
      trouble(`Offline: the server does not answer.${answeredAt ? ` This is how things stood at ${answeredAt.toLocaleTimeString("en-GB")}.` : ""} Trying again.`);
    },
    onEnd(reason) {
      byId("live").remove();
      trouble(reason);
    },
  },
);

let typing;
byId("search").addEventListener("input", () => {
  clearTimeout(typing);
  typing = setTimeout(ask, TYPING_MS);
});
byId("finding").addEventListener("submit", (event) => {
  event.preventDefault();
  entered = true;
  ask();
});
byId("floor").addEventListener("change", ({ target }) => choose({ floor: target.value }));
view.plan.onTap = (_, marker) => marker?.name && follow(marker.name);
