// A scenario as the markers and lines of the plan canvas.

const spotOf = ([x, y]) => ({ x, y });
const percent = (share) => `${Math.round(100 * share)}%`;
const [LOW, MIDDLE, HIGH] = [[213, 94, 0], [245, 233, 184], [0, 114, 178]];

function colour(success) {
  if (success === null) return "#fff";
  const [end, share] = [success < 0.5 ? LOW : HIGH, Math.round(20 * Math.abs(2 * success - 1)) / 20];
  return `rgb(${MIDDLE.map((level, index) => Math.round(level + share * (end[index] - level))).join(" ")})`;
}

// What can be dragged or erased has a `part`, which is its list in the drawing, and its `index` there.
export function markersOf({ drawing, points }, editable) {
  const handles = (part, kind, words, more = () => ({})) =>
    drawing[part].map((spot, index) => ({
      ...spotOf(spot), part, index, kind, title: `${words(index)} at ${spot[0].toFixed(1)}, ${spot[1].toFixed(1)} m`, ...more(index),
    }));
  return [
    ...points.map(([name, x, y, success]) => ({ x, y, kind: "forecast", colour: colour(success), title: success === null ? name : `${name}: ${percent(success)}` })),
    ...(editable ? handles("outline", "bend", () => "Corner") : []),
    ...handles("existing", "existing", () => "Existing access point"),
    ...handles("added", "added", (index) => `New access point ${index + 1}`, (index) => ({ badge: `${index + 1}` })),
  ];
}

export function linesOf({ drawing, pairs, route = [] }, sketch) {
  return [
    { kind: "boundary", spots: [...drawing.outline, drawing.outline[0]].map(spotOf) },
    ...route.map((line) => ({ kind: "route", spots: line.map(spotOf) })),
    ...drawing.walls.map(([x1, y1, x2, y2, material], index) => ({
      kind: `wall ${material}`, spots: [[x1, y1], [x2, y2]].map(spotOf), part: "walls", index, title: `${material} wall`,
    })),
    ...pairs.map((pair) => ({ kind: "confused", spots: pair.line.map(spotOf), title: `${pair.points.join(" and ")}: ${percent(pair.share)} confused` })),
    { kind: "sketch", spots: sketch.map(spotOf) },
  ];
}
