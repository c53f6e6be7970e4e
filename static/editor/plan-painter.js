// Paints a plan's zones, lines, markers and labels onto one canvas. Their looks come from CSS, as their legends' do.
import { element, isUnnamed } from "./dom.js";

const FONT = "12px system-ui, sans-serif";
const INK = "#14283c";
const SELECTED_RADIUS = 9;
// Outlines around a spot, for a radius r.
const SHAPES = {
  circle: (r) => `M${-r},0a${r},${r} 0 1 0 ${2 * r},0a${r},${r} 0 1 0 ${-2 * r},0z`,
  diamond: (r) => `M0,${-r - 2}L${r + 2},0L0,${r + 2}L${-r - 2},0z`,
  triangle: (r) => `M0,${-r - 3}L${r + 2},${r}H${-r - 2}z`,
  square: (r) => `M${1 - r},${1 - r}H${r - 1}V${r - 1}H${1 - r}z`,
  // Its head stands clear of the spot, so that a point there stays in sight.
  pin: () => "M0 0L-4 -6H-8Q-11 -6 -11 -9V-19Q-11 -22 -8 -22H8Q11 -22 11 -19V-9Q11 -6 8 -6H4z",
};

// The nearest of 1, 2, 5, 10, 20… at or below a length.
export function roundLength(length) {
  const power = 10 ** Math.floor(Math.log10(length));
  return Number((power * [5, 2, 1].find((step) => step * power <= length * 1.000001)).toPrecision(1));
}

function remembered(map, key, make) {
  if (!map.has(key)) map.set(key, make());
  return map.get(key);
}

export class Painter {
  #styles = new Map();
  #stamps = new Map();

  constructor(holder) {
    this.holder = holder;
  }

  // Returns the markers that fall on the canvas. `view.bounds` is its box in Leaflet's layer pixels.
  paint(context, view, { zones, lines, markers, mostDetailed, farRadius }) {
    const { scale, origin, bounds: { min, max } } = view;
    const at = (x, y) => [x * scale - origin.x, -y * scale - origin.y];
    const trace = (path, spots) => spots.forEach((spot, index) => path[index ? "lineTo" : "moveTo"](...spot));
    context.clearRect(min.x, min.y, max.x - min.x, max.y - min.y);
    const paths = new Map();
    const pathOf = (kind) => remembered(paths, kind, () => new Path2D());

    const step = roundLength(110 / scale) * scale;
    for (let x = Math.ceil((min.x + origin.x) / step) * step - origin.x; view.grid && x < max.x; x += step) trace(pathOf("grid"), [[x, min.y], [x, max.y]]);
    for (let y = Math.ceil((min.y + origin.y) / step) * step - origin.y; view.grid && y < max.y; y += step) trace(pathOf("grid"), [[min.x, y], [max.x, y]]);

    const names = [];
    for (const { name, polygons, selected } of zones) {
      for (const rings of polygons) {
        const drawn = rings.map((ring) => ring.map(([x, y]) => at(x, y)));
        const box = window.L.bounds(drawn[0]);
        if (!box.intersects(view.bounds)) continue;
        for (const ring of drawn) trace(pathOf(selected ? "zone selected" : "zone"), ring);
        names.push({ name, box, selected });
      }
    }
    for (const { spots, kind } of lines) trace(pathOf(kind), spots.map(({ x, y }) => at(x, y)));

    const visible = [];
    const chosen = [];
    for (const marker of markers) {
      const [x, y] = at(marker.x, marker.y);
      if (x > min.x - 20 && y > min.y - 20 && x < max.x + 20 && y < max.y + 20) (marker.selected ? chosen : visible).push({ marker, x, y });
    }
    // Markers shrink on a crowded plan.
    const room = Math.sqrt((view.size.x * view.size.y) / visible.length) / 5;
    const radius = Math.round(2 * Math.max(2, Math.min(7, room, view.inPixels ? 7 : farRadius + scale / 2))) / 2;
    visible.push(...chosen);
    const crowded = visible.length > mostDetailed;
    for (const { marker, x, y } of crowded ? chosen : visible) {
      const state = marker.selected ? " selected" : "";
      if (marker.trail) trace(pathOf(`trail${state}`), [...marker.trail.map((spot) => at(spot.x, spot.y)), [x, y]]);
      if (!marker.radiusM) continue;
      const circle = pathOf(`radius${state}`);
      circle.moveTo(x + marker.radiusM * scale, y);
      circle.arc(x, y, marker.radiusM * scale, 0, 2 * Math.PI);
    }
    for (const [kind, path] of paths) this.#shape(context, path, this.#style(kind));
    this.#markers(context, visible, radius);
    this.#labels(context, visible.reverse(), radius, names, crowded);
    return visible.map(({ marker }) => marker);
  }

  #style(classes) {
    return remembered(this.#styles, classes, () => {
      const probe = this.holder.appendChild(element("i", { className: classes, hidden: true }));
      const css = getComputedStyle(probe);
      const style = {
        fill: css.fill, stroke: css.stroke, width: parseFloat(css.strokeWidth), dashes: css.strokeDasharray.match(/[\d.]+/g)?.map(Number) ?? [],
        shape: css.getPropertyValue("--shape").trim() || "circle",
      };
      probe.remove();
      return style;
    });
  }

  #shape(context, path, { fill, stroke, width, dashes }) {
    Object.assign(context, { fillStyle: fill, strokeStyle: stroke, lineWidth: width, lineJoin: "round", lineCap: dashes.length ? "butt" : "round" });
    context.setLineDash(dashes);
    if (fill !== "none") context.fill(path);
    if (stroke !== "none") context.stroke(path);
    context.setLineDash([]);
  }

  // Each look is painted once and then copied to whole pixels, which is many times faster than painting each marker.
  #markers(context, visible, radius) {
    const { a: density, e: left, f: top } = context.getTransform();
    context.save();
    context.resetTransform();
    let [last, stamp] = [null, null];
    for (const { marker, x, y } of visible) {
      if (!last || ["kind", "selected", "colour", "badge"].some((name) => marker[name] !== last[name])) stamp = this.#stamp(marker, marker.selected ? SELECTED_RADIUS : radius, density);
      context.drawImage(stamp, Math.round(x * density + left - stamp.width / 2), Math.round(y * density + top - stamp.height / 2));
      last = marker;
    }
    context.restore();
  }

  #stamp({ kind, selected, colour, badge }, radius, density) {
    return remembered(this.#stamps, [kind, selected, colour, badge, radius, density].join(), () => {
      const style = this.#style(`marker ${kind}${selected ? " selected" : ""}`);
      const half = Math.ceil(style.shape === "pin" ? 24 : radius + style.width / 2 + (style.shape === "circle" ? 0 : 3));
      const stamp = element("canvas", { width: 2 * half * density, height: 2 * half * density });
      const context = stamp.getContext("2d");
      context.setTransform(density, 0, 0, density, half * density, half * density);
      this.#shape(context, new Path2D(SHAPES[style.shape](radius)), { ...style, fill: colour ?? style.fill });
      if (badge) Object.assign(context, { font: `600 ${FONT}`, textAlign: "center", fillStyle: "#fff" }).fillText(badge, 0, -10, 20);
      return stamp;
    });
  }

  // A label that would cover a marker or another label is left out, until the user zooms in.
  #labels(context, visible, radius, names, crowded) {
    const cell = (x, y) => Math.floor(x / 4) * 4096 + Math.floor(y / 4);
    const taken = new Set(crowded ? [] : visible.map(({ x, y }) => cell(x, y)));
    Object.assign(context, { font: FONT, textAlign: "center", strokeStyle: "#fff", lineWidth: 3, lineJoin: "round" });
    const write = (label, x, baselines, always, widest = Infinity) => {
      const text = label.length > 24 ? `${label.slice(0, 23)}…` : label;
      const half = context.measureText(text).width / 2 + 2;
      for (const baseline of always || 2 * half <= widest ? baselines : []) {
        const cells = [];
        for (let across = x - half; across < x + half + 4; across += 4) {
          for (let down = baseline - 12; down <= baseline; down += 4) cells.push(cell(across, down));
        }
        if (!always && cells.some((each) => taken.has(each))) continue;
        cells.forEach((each) => taken.add(each));
        context.strokeText(text, x, baseline);
        return context.fillText(text, x, baseline);
      }
    };
    context.fillStyle = this.#style("zone").stroke;
    for (const { name, box, selected } of names) {
      const [{ x, y }, size] = [box.getCenter(), box.getSize()];
      if (selected || size.y > 14) write(name, x, [y + 4, y - 14, y + 22].slice(0, size.y > 56 ? 3 : 1), selected, size.x);
    }
    context.fillStyle = INK;
    for (const { marker, x, y } of visible) {
      const { label, selected } = marker;
      const gap = selected ? SELECTED_RADIUS : radius;
      if (label && (selected || !crowded) && !isUnnamed(label, marker)) write(label, x, [y - gap - 4, y + gap + 14], selected);
    }
  }
}
