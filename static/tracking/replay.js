// A device's history, replayed on the plan. The page brings its positions as columns, oldest first.
import { byId, pageData } from "../editor/dom.js";
import { FloorView, frameOf } from "./floor-view.js";

const TRAIL_S = 30;
// A device that stood still has few positions, and moved only just before the next one.
const MOVE_S = 10;
// A longer way is a scribble, and slow to draw.
const LONGEST_WAY = 2000;
const { name, timeZone, grounds, zones, track } = pageData();
const { seconds } = track;
const lastBeforeSilence = new Set(track.silences);
const view = new FloorView(byId("plan"));
const [slider, play] = [byId("moment"), byId("play")];
const clock = new Intl.DateTimeFormat("en-GB", { timeZone, dateStyle: "medium", timeStyle: "medium" });
const spot = (index) => ({ x: track.x[index], y: track.y[index] });
// Whether the device went straight on from this position to the next.
const joined = (index) => track.x[index] !== null && track.x[index + 1] != null && track.floor[index] === track.floor[index + 1] && !lastBeforeSilence.has(index);
let [moment, frame] = [seconds[0], 0];

// Each floor's stretches of the whole way.
const ways = new Map(Object.values(grounds).map(({ id }) => [id, []]));
seconds.forEach((_, index) => {
  const way = ways.get(track.floor[index]);
  if (track.x[index] === null) return;
  if (!index || !joined(index - 1)) way.push({ kind: "path", spots: [] });
  way.at(-1).spots.push(spot(index));
});
for (const [id, way] of seconds.length > LONGEST_WAY ? ways : []) ways.set(id, way.length ? [frameOf(way.flatMap(({ spots }) => spots))] : []);
byId("whole-way").hidden = seconds.length > LONGEST_WAY;

// The last position at or before a moment.
function indexAt(time) {
  let [low, high] = [0, seconds.length - 1];
  while (low < high) {
    const middle = Math.ceil((low + high) / 2);
    [low, high] = seconds[middle] <= time ? [middle, high] : [low, middle - 1];
  }
  return low;
}

const isSilent = (index) => lastBeforeSilence.has(index) && moment - seconds[index] > MOVE_S;

function show(time) {
  moment = Math.max(seconds[0], Math.min(time, seconds.at(-1)));
  slider.value = Math.ceil(moment - seconds[0]);
  const index = indexAt(moment);
  const [floor, zone] = [grounds[track.floor[index]], zones[track.zone[index]]];
  const place = zone ? `${zone} (${floor.title})` : floor.title;
  byId("when").textContent = slider.ariaValueText = clock.format(1000 * moment);
  byId("where").textContent = isSilent(index) ? `Silent. Last heard: ${place}` : place;
  const placed = track.x[index] !== null;
  byId("map").hidden = !placed;
  if (!placed) return;
  const marker = { ...spot(index), kind: isSilent(index) ? "silent" : "device", label: name, radiusM: track.radius[index], selected: true, trail: [spot(index)] };
  if (joined(index)) {
    const share = Math.max(0, 1 - (seconds[index + 1] - moment) / Math.min(seconds[index + 1] - seconds[index], MOVE_S));
    for (const axis of ["x", "y"]) marker[axis] += share * (track[axis][index + 1] - marker[axis]);
  }
  for (let back = index - 1; back >= 0 && joined(back) && moment - seconds[back] < TRAIL_S; back--) marker.trail.unshift(spot(back));
  view.show(floor, [marker], ways.get(floor.id));
}

function pause() {
  cancelAnimationFrame(frame);
  [frame, play.textContent] = [0, "Play"];
}

function start() {
  if (moment >= seconds.at(-1)) show(seconds[0]);
  play.textContent = "Pause";
  let last = performance.now();
  const step = () => {
    const [now, index] = [performance.now(), indexAt(moment)];
    // Nobody wants to watch a night's silence. A tab that was hidden goes on from where it was.
    show(isSilent(index) ? seconds[index + 1] : moment + (byId("speed").value * Math.min(now - last, 500)) / 1000);
    last = now;
    if (moment >= seconds.at(-1)) pause();
    else frame = requestAnimationFrame(step);
  };
  frame = requestAnimationFrame(step);
}

slider.max = Math.ceil(seconds.at(-1) - seconds[0]);
slider.addEventListener("input", () => show(seconds[0] + slider.valueAsNumber));
play.addEventListener("click", () => (frame ? pause() : start()));
document.addEventListener("click", ({ target }) => {
  if (!target.dataset.moment) return;
  pause();
  show(Number(target.dataset.moment));
  byId("replay").scrollIntoView({ block: "nearest" });
});
show(moment);
