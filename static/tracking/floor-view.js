// One floor at a time on the plan canvas, with a menu of the floors. The live map, the replay and robot requests share it.
import { byName, element, isUnnamed } from "../editor/dom.js";
import { Plan } from "../editor/plan.js";

// More names, radii and trails than this can be neither read nor painted smoothly.
const MOST_DETAILED = 100;
// How far the view reaches beyond a marker that it had to widen for, in metres.
const ROOM_M = 5;

const floorName = ({ building, title }) => (building ? `${building}, ${title}` : title);

// The corners of the box around some spots, as a line that is not drawn but is kept in view.
export function frameOf(spots) {
  const corner = (pick) => spots.reduce((one, other) => ({ x: pick(one.x, other.x), y: pick(one.y, other.y) }));
  return { kind: "unseen", spots: [corner(Math.min), corner(Math.max)] };
}

// Fills a <select> with floors, grouped by building. An open menu stays open, as only texts change while the floors do not.
export function listFloors(menu, floors, chosen, note = () => "") {
  const key = JSON.stringify(floors.map(({ id, building }) => [id, building]));
  if (menu.dataset.floors !== key) {
    menu.dataset.floors = key;
    const sorted = floors.toSorted((one, other) => byName(one.building, other.building) || byName(one.title, other.title));
    const groups = [...Map.groupBy(sorted, (floor) => floor.building)].flatMap(([label, members]) => {
      const options = members.map(({ id }) => element("option", { value: id }));
      return label ? [element("optgroup", { label }, ...options)] : options;
    });
    menu.replaceChildren(...groups);
  }
  const several = new Set(floors.map((floor) => floor.building)).size > 1;
  for (const option of menu.options) {
    const floor = floors.find(({ id }) => String(id) === option.value);
    const text = (several ? floorName(floor) : floor.title) + note(floor);
    if (option.text !== text) option.text = text;
  }
  if (menu.value !== String(chosen)) menu.value = chosen;
  menu.closest("label").hidden = floors.length < 2;
}

// A very short line, as a marker would take taps and the room for labels from the devices.
const landmark = ({ name, x, y }) => ({ kind: "landmark", title: isUnnamed(name, { x, y }) ? "" : name, spots: [{ x, y }, { x: x + 0.001, y }] });

export class FloorView {
  ground = null;
  #points = [];
  // The frame of all that has been shown on this floor.
  #reach = null;
  #steered = false;

  constructor(holder) {
    this.plan = Object.assign(new Plan(holder, { passive: true }), { mostDetailed: MOST_DETAILED, farRadius: 5 });
    for (const name of ["pointerdown", "keydown"]) holder.addEventListener(name, () => (this.#steered = true), true);
  }

  // The same floor with other zones or names keeps the user's zoom.
  show(ground, markers, lines = []) {
    const { plan } = this;
    const framing = (each) => JSON.stringify([each?.id, each?.image, each?.extent]);
    const anew = ground !== this.ground && framing(ground) !== framing(this.ground);
    if (anew) [this.#reach, this.#steered] = [null, false];
    if (ground !== this.ground) this.#points = ground.points.map(landmark);
    this.ground = ground;
    const widened = !ground.extent && this.#widen([...markers, ...lines.flatMap((line) => line.spots)]);
    Object.assign(plan, { zones: ground.zones, markers, lines: [...this.#points, ...lines, ...(this.#reach ? [this.#reach] : [])] });
    if (anew) plan.show(ground);
    else if (widened && !this.#steered) plan.fit();
    else plan.draw();
  }

  // With no plan, nothing says how large the floor is, so the view grows with what it is given.
  #widen(spots) {
    const [low, high] = this.#reach?.spots ?? [];
    const beyond = spots.filter(({ x, y }) => !low || x < low.x || x > high.x || y < low.y || y > high.y);
    const around = beyond.flatMap(({ x, y }) => [-ROOM_M, ROOM_M].map((room) => ({ x: x + room, y: y + room })));
    if (beyond.length) this.#reach = frameOf(low ? [low, high, ...around] : around);
    return beyond.length > 0;
  }
}
