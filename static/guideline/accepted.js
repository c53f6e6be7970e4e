// The plan of the preview and of the installer's sheet.
import { byId, pageData } from "../editor/dom.js";
import { Plan } from "../editor/plan.js";

if (byId("picture")) {
  const { floor, zones, lines, markers } = pageData("picture");
  const plan = new Plan(byId("plan"), { passive: true });
  Object.assign(plan, { zones, markers, lines: lines.map(({ kind, spots }) => ({ kind, spots: spots.map(([x, y]) => ({ x, y })) })) });
  plan.show(floor);
}
