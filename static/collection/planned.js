// What an accepted plan adds to the survey sheet: walls, and the way to walk.
export const spotAt = ([x, y]) => ({ x, y });

export const plannedLines = (walls, walk) => [
  ...walls.map((wall) => ({ kind: "wall", spots: [wall, wall.slice(2)].map(spotAt) })),
  ...(walk?.lines ?? []).map((line) => ({ kind: "route", spots: line.map(spotAt) })),
];

// The server knows which spots the stored scans cover. Those of the survey under way are added here.
export function walkMarkers(walk, covered, scanned) {
  const stored = new Set(covered);
  const reached = ([x, y]) => scanned.some((scan) => Math.hypot(scan.x - x, scan.y - y) <= walk.reach);
  return walk.spots.map((spot, index) => ({ ...spotAt(spot), kind: stored.has(index) || reached(spot) ? "done" : "open" }));
}
