// The survey sheet: the plan, what is next, and the taps that say where the surveyor is.
import { byId, counted, element, pageData } from "../editor/dom.js";
import { Plan } from "../editor/plan.js";
import { plannedLines, walkMarkers } from "./planned.js";
import { showCode } from "./setup.js";
import { TapQueue, ask, post } from "./tap-queue.js";

const TAPPING_MS = 1500;
const WATCHING_MS = 10_000;
const FINISHING_MS = 120_000;
const SILENT_S = 45;
const COMING = 4;

const { floor, stops, walked, walls, walk, wanted, purpose, state: first } = pageData();
const sheet = byId("sheet");
const queue = first.survey && new TapQueue(first.survey.id);
const placed = stops.filter((stop) => stop.x !== null);
const drawn = Boolean(placed.length || walked.length || walk || floor.extent);
const plan = drawn ? new Plan(byId("plan"), { passive: !queue }) : null;
const bold = (text) => element("strong", {}, text);

let state = first;
let last = first.survey?.last; // the latest tap, which may not have reached the server
let reached = first.survey?.reached; // the point of the latest stop
let undoable = first.survey?.undoable; // the token of the latest tap that named a place
let chosen = null; // the spot that "I am here" means, where that is not the next stop
let offline = false;
let refusal = "";
let timer, syncing;

// Where every point has its scans already, a new survey starts from none.
const afresh = () => queue && stops.every((stop) => (state.stored[stop.id] ?? 0) >= wanted);
const walking = () => Boolean(byId("walk")?.checked);
const standing = () => last?.kind === "stand" && last.open;

function count() {
  const stored = afresh() ? {} : state.stored;
  for (const stop of stops) stop.scans = Math.max(stored[stop.id] ?? 0, state.live[stop.id] ?? 0);
  // The route goes on from the last tap, and comes back at its end for what was skipped.
  const from = stops.findIndex((stop) => stop.id === reached) + 1;
  const visited = new Set(queue?.waiting.filter((tap) => tap.kind === "stand").map((tap) => tap.point));
  return [...stops.slice(from), ...stops.slice(0, from)].filter((stop) => stop.scans < wanted && !visited.has(stop.id));
}

const spotOf = (stop) => ({ point: stop.id, label: stop.name, x: stop.x, y: stop.y });
const target = (open) => chosen ?? (open[0] && !standing() ? spotOf(open[0]) : null);

const route = () => (walk ? walkMarkers(walk, state.covered, state.survey?.spots ?? []) : []);

function walkSoFar() {
  const done = route().filter((spot) => spot.kind === "done").length;
  if (done === walk.spots.length) return "The whole of the planned walk has scans.";
  return `The plan asks for a walk. ${Math.floor((100 * done) / walk.spots.length)}% of it has a scan within ${walk.reach} m.`;
}

function overall(open) {
  if (walk && !stops.length) return [walkSoFar()];
  if (!stops.length) return [walked.length ? "The plan shows where this floor has been walked." : "This floor has no points yet. A survey by tapping makes them where you stand."];
  const done = stops.filter((stop) => stop.scans >= wanted).length;
  if (done === stops.length) return [`Every point has its ${counted(wanted, `${purpose} scan`)}.`];
  const lead = `${done.toLocaleString("en")} of ${counted(stops.length, "point")} ${done === 1 ? "has its" : "have their"} ${counted(wanted, `${purpose} scan`)}.`;
  return open.length ? [lead, " Next is ", bold(open[0].name), "."] : [lead];
}

function sentence(open, paired) {
  if (!queue) return overall(open);
  if (!paired) return ["Put the code into your scanner. This page goes on when it hears from it."];
  if (walking()) {
    if (last?.kind !== "waypoint") return [walk ? `${walkSoFar()} ` : "", "Tap the plan where you are, then walk."];
    return [last.open ? "Walk straight at a steady pace. Tap the plan at each turn, and where you end." : "Two minutes have passed with no tap, so this stretch is left out. Tap where you are."];
  }
  if (chosen) return ["Stand at ", bold(chosen.label), ", then press “I am here”."];
  if (standing()) return ["Stand still at ", bold(last.label), offline ? ". There is no count with no connection: wait as long as usual, then press “Stop”." : `: ${last.scans} of ${counted(last.wanted, "scan")}.`];
  const done = last?.kind === "stand" && last.scans >= last.wanted ? [bold(last.label), " is done. "] : [];
  if (!stops.length) return [...done, drawn ? "Tap the plan where you are." : "Name the room that you are in."];
  return [...done, ...overall(open), open.length ? "" : " Finish, or add other spots."];
}

function trouble(scanner) {
  if (offline && queue) return `No connection, or you are signed out. Go on: taps wait in this browser (${queue.waiting.length} so far).`;
  if (refusal || !queue) return refusal;
  if (!scanner || scanner.expired) return "The scanner’s code or key is no longer valid. Choose “New code”.";
  if (scanner.refusal) return `Last refusal: ${scanner.refusal}`;
  return scanner.silent_s > SILENT_S ? `Nothing from ${scanner.name} for ${scanner.silent_s} seconds. Check that it is scanning.` : "";
}

function draw() {
  const open = count();
  const scanner = state.survey?.scanner;
  const paired = Boolean(scanner && scanner.silent_s !== null);
  const spot = target(open);
  const said = sentence(open, paired);
  if (element("p", {}, ...sentence(open, paired)).textContent !== byId("standing").textContent) byId("standing").replaceChildren(...said);
  byId("trouble").hidden = !(byId("trouble").textContent = trouble(scanner));
  sheet.classList.toggle("pairing", Boolean(queue) && !paired);
  sheet.classList.toggle("tapping", paired);
  drawComing(open, paired);
  if (queue) drawControls(scanner, paired, spot);
  if (plan) drawPlan(open, walking() || !spot ? (last?.open && last.floor === floor.id ? last : null) : spot);
}

function drawComing(open, paired) {
  const upload = (stop) => `${sheet.dataset.upload}?point=${stop.id}&purpose=${purpose}${stop.scans ? "&pooled" : ""}`;
  const row = (stop) => element("tr", {},
    element("td", { className: "text-break fw-semibold" }, stop.name),
    element("td", { className: "number" }, `${stop.scans} of ${wanted}`),
    element("td", { className: "text-end" }, "uploads" in byId("stops").dataset && element("a", { href: upload(stop) }, "Upload a file")));
  const rows = open.slice(0, COMING).map(row);
  byId("coming").hidden = !open.length || walking() || (Boolean(queue) && !paired);
  if (rows.map((each) => each.textContent).join("") !== byId("stops").textContent) byId("stops").replaceChildren(...rows);
}

function drawControls(scanner, paired, spot) {
  const code = JSON.parse(sessionStorage.getItem("pairing") ?? "{}");
  byId("pairing").hidden = paired;
  byId("code-known").hidden = !code.code || code.scanner !== scanner?.id;
  if (!paired && byId("code-known").hidden) byId("standing").textContent = "The code is shown only in the tab that asked for it. Choose “New code”.";
  if (code.code && byId("code").textContent !== code.code) {
    showCode(code.code);
    byId("qr").src = code.picture;
  }
  byId("tapping").hidden = byId("finish").hidden = byId("scanner").hidden = !paired;
  // Buttons keep their places, so that a double tap never lands on another.
  byId("here").hidden = walking();
  byId("here").disabled = !spot;
  byId("leave").disabled = walking() ? last?.kind !== "waypoint" : !standing();
  byId("leave").textContent = walking() ? "End walk" : "Stop";
  byId("undo").disabled = !undoable;
  byId("naming").hidden = walking();
  byId("bar").style.visibility = last?.kind === "stand" ? "" : "hidden";
  byId("bar").firstElementChild.style.width = `${last?.wanted ? (100 * last.scans) / last.wanted : 0}%`;
  if (paired) byId("scanner").textContent = `${counted(state.survey.scans, "scan")} placed. ${scanner.name} was last heard ${scanner.silent_s} s ago.`;
}

function drawPlan(open, spot) {
  const ahead = new Set(open);
  const waiting = queue?.waiting.filter((tap) => tap.kind === "waypoint" && tap.floor === floor.id) ?? [];
  plan.markers = [
    ...route(),
    ...walked.map(({ x, y }) => ({ x, y, kind: "faint" })),
    ...placed.map((stop) => ({ ...spotOf(stop), kind: ahead.has(stop) ? "open" : "done", selected: stop.id === spot?.point })),
    ...(state.survey?.spots ?? []).map(({ x, y }) => ({ x, y, kind: "scanned" })),
    ...(spot && !spot.point && spot.x !== null && spot.x !== undefined ? [{ x: spot.x, y: spot.y, kind: "corner", selected: true }] : []),
  ];
  const coming = walking() ? [] : open.slice(0, 3 * COMING).filter((stop) => stop.x !== null);
  plan.lines = [...plannedLines(walls, walk), { kind: "route", spots: coming }, ...[...(state.survey?.walks ?? []), waiting].map((spots) => ({ kind: "walked", spots }))];
  plan.draw();
}

function tap(fields) {
  const added = queue.add({ floor: floor.id, ...fields });
  last = ["stand", "waypoint"].includes(added.kind) ? { ...added, scans: 0, open: true } : null;
  if (added.kind !== "leave") undoable = last?.token;
  reached = last?.point ?? reached;
  chosen = null;
  refusal = byId("name").value = "";
  draw();
  sync();
}

// One exchange at a time, so that taps stay in order and an old answer never replaces a newer one.
function sync() {
  clearTimeout(timer);
  return (syncing = Promise.resolve(syncing).then(async () => {
    refusal = (await queue?.flush()) || refusal;
    const query = new URLSearchParams(location.search);
    query.set("stamp", state.stamp);
    const fresh = document.hidden ? state : await ask(`${sheet.dataset.state}?${query}`);
    offline = !fresh;
    if (fresh && (fresh.survey?.id !== first.survey?.id || fresh.plan !== first.plan)) return sheet.inert || location.reload();
    if (fresh && fresh !== state) take(fresh);
    draw();
    clearTimeout(timer);
    timer = setTimeout(sync, queue ? TAPPING_MS : WATCHING_MS);
  }));
}

function take(fresh) {
  const wasStanding = standing();
  state = { ...state, ...fresh };
  if (queue?.waiting.length === 0) ({ last, reached, undoable } = state.survey);
  if (wasStanding && !standing()) {
    navigator.vibrate?.(200);
    const next = target(count());
    if (next && next.x !== null) plan?.reveal(next);
  }
}

async function act(fields, then, waitMs) {
  sheet.inert = true;
  const answer = await post({ ...fields, survey: first.survey?.id }, waitMs);
  if (answer && !answer.error) return then(answer);
  sheet.inert = false;
  refusal = answer?.error ?? "The server did not answer. Try again.";
  draw();
}

const pair = (fields) => act({ ...fields, action: "pair" }, (answer) => {
  sessionStorage.setItem("pairing", JSON.stringify(answer));
  scrollTo(0, 0);
  location.reload();
});

function listen() {
  byId("point-names").append(...stops.slice(0, 2000).map((stop) => new Option(stop.name)));
  byId("walk-part").hidden = !drawn;
  byId("walk").checked = drawn && (last ? last.kind === "waypoint" : Boolean(walk));
  byId("walk").onchange = () => (last?.open || last?.kind === "waypoint" ? tap({ kind: "leave" }) : ((chosen = null), draw()));
  byId("name").oninput = () => {
    const name = byId("name").value.trim();
    const stop = stops.find((each) => each.name.toLowerCase() === name.toLowerCase());
    // A new name goes to the free spot that was tapped, if there is one.
    const { x = null, y = null } = chosen && !chosen.point ? chosen : {};
    chosen = stop ? spotOf(stop) : name || x !== null ? { name, label: name || "the marked spot", x, y } : null;
    draw();
  };
  byId("here").onclick = () => {
    const spot = target(count());
    const had = state.survey.counts[spot.point] ?? 0;
    tap({ ...spot, kind: "stand", wanted: had < wanted ? wanted - had : wanted });
    // A phone that locks its screen may also stop its scanner.
    navigator.wakeLock?.request().catch(() => {});
  };
  byId("leave").onclick = () => tap({ kind: "leave" });
  byId("undo").onclick = () => {
    // A slip is undone at once. A stop that is over took a while to scan.
    const slip = last?.open && last.token === undoable;
    if (slip || confirm("Take back the last stop or waypoint, with its scans?")) tap({ kind: "undo", token: undoable });
  };
  byId("new-code").onclick = () => (state.survey.scanner?.silent_s == null || confirm("Stop using this scanner, and pair another?")) && pair({ purpose });
  byId("discard").onclick = () => {
    if (!state.survey.scans || confirm(`Discard this survey and its ${counted(state.survey.scans, "scan")}?`)) act({ action: "discard" }, () => ((queue.waiting = []), location.reload()));
  };
  byId("finish").onclick = async () => {
    await sync();
    if (!queue.waiting.length) act({ action: "finish" }, ({ next }) => (next ? location.assign(next) : location.reload()), FINISHING_MS);
  };
  if (!plan) return;
  plan.onTap = (position, marker) => {
    const spot = marker?.point ? { point: marker.point, label: marker.label, x: marker.x, y: marker.y } : { ...position, label: "the marked spot" };
    // A waypoint is where the finger is: on a dense floor, the nearest point would pull it aside.
    if (walking()) return tap({ ...position, kind: "waypoint" });
    chosen = spot;
    byId("name").value = "";
    draw();
  };
}

if (queue) listen();
byId("start")?.addEventListener("submit", (event) => {
  event.preventDefault();
  pair(Object.fromEntries(new FormData(event.target, event.submitter)));
});
document.addEventListener("visibilitychange", () => document.hidden || sync());
byId("drawing").hidden = !drawn;
draw();
plan?.show(floor);
timer = setTimeout(sync, queue ? 0 : WATCHING_MS);
