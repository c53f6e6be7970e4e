// The route on the plan, above the list that is printed.
import { byId, pageData } from "../editor/dom.js";
import { Plan } from "../editor/plan.js";
import { plannedLines, spotAt } from "./planned.js";

const { floor, stops, walls, walk } = pageData();
const placed = stops.filter((stop) => stop.x !== null);
if (placed.length || walk) {
  const plan = new Plan(byId("plan"), { passive: true });
  const toPass = walk?.lines.length === 0 ? walk.spots.map((spot) => ({ ...spotAt(spot), kind: "open" })) : [];
  plan.markers = [...toPass, ...placed.map((stop) => ({ ...stop, label: stop.name, kind: stop.needed ? "open" : "done" }))];
  plan.lines = [...plannedLines(walls, walk), { kind: "route", spots: placed }];
  plan.show(floor);
}
