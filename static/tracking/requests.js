// Robot requests on the map. The page brings them anew whenever the queue changes.
import { byId } from "../editor/dom.js";
import { FloorView, listFloors } from "./floor-view.js";

const KINDS = { waiting: "waiting", claimed: "claimed", done: "served" };
let view, chosen;

function draw() {
  const source = document.querySelector("#queue script");
  if (!source) return;
  const { floors, grounds, requests } = JSON.parse(source.textContent);
  byId("map").hidden = !requests.length;
  if (!requests.length) return;
  if (!byId("plan").plan) view = new FloorView(byId("plan"));
  // The oldest open request comes first.
  if (!grounds[chosen]) chosen = requests[0].floor;
  const open = ({ id }) => requests.filter(({ floor, state }) => floor === id && state !== "done").length;
  listFloors(byId("floor"), floors, chosen, (floor) => ` (${open(floor)} open)`);
  const markers = requests.filter(({ floor }) => floor === chosen).map(({ x, y, state, user, request, radius_m }) => ({
    x, y, kind: KINDS[state], title: [user, request].filter(Boolean).join(": "), ...(state !== "done" && { label: user, radiusM: radius_m }),
  }));
  view.show(grounds[chosen], markers.reverse());
}

document.addEventListener("change", ({ target }) => {
  if (target.id !== "floor") return;
  chosen = Number(target.value);
  draw();
});
document.addEventListener("htmx:afterSettle", draw);
draw();
