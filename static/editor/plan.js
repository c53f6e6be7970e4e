// The one plan canvas, on Leaflet, with zoom and pan by mouse, touch and keyboard. Positions are metres with y up.
//
// markers: {x, y, kind, label, badge, colour, title, selected, movable, radiusM, trail: [{x, y}]};
// lines: {spots: [{x, y}], kind, title}; zones: {name, polygons, selected}.
// `kind` is a CSS class, which plan-painter.js reads its colours and shape from.
// onTap(position, marker), onHover(position), onDrag(marker) and onMove(marker, from) tell the page what the user did.
import "../vendor/leaflet/leaflet.js";
import { button, centimetres, element } from "./dom.js";
import { Painter, roundLength } from "./plan-painter.js";

const { L } = window;
const TAP_PIXELS = 6;
const MARGIN = 24;
const ZOOM_STEP = Math.log2(1.6);
const latLng = ({ x, y }) => L.latLng(y, x);

// One bitmap for all that stands on the floor. Leaflet slides and scales it during a gesture, and asks for it anew after.
const Sheet = L.Canvas.extend({
  _updatePaths() {
    this.options.paint(this._ctx, this._bounds);
  },
});
// Leaflet's own scale bar stops at one metre.
const ScaleBar = L.Control.Scale.extend({ _getRoundNum: (metres) => roundLength(metres) });

function encloses(rings, { x, y }) {
  let odd = false;
  for (const ring of rings) {
    ring.forEach(([x1, y1], index) => {
      const [x2, y2] = ring.at(index - 1);
      if (y1 > y !== y2 > y && x < x1 + ((y - y1) * (x2 - x1)) / (y2 - y1)) odd = !odd;
    });
  }
  return odd;
}

const areaOf = ({ polygons }) => polygons.reduce((sum, [ring]) => sum + Math.abs(ring.reduce((twice, [x, y], index) => twice + (x - ring[0][0]) * (ring.at(index - 1)[1] - ring.at((index + 1) % ring.length)[1]), 0)), 0);

export class Plan {
  markers = [];
  lines = [];
  zones = [];
  // With more markers than this in view, only a selected one has its label, radius and trail.
  mostDetailed = 1500;
  // Pixels, for a marker that is seen from afar and is not in a crowd.
  farRadius = 2.5;
  onTap = null;
  onDoubleTap = null;
  onHover = null;
  onDrag = null;
  onMove = null;
  // The markers that are on the canvas now.
  painted = [];
  #gesture = null;
  #frame = 0;
  #lastTap = null;
  #pans;
  #painter;
  #sheet = new Sheet({ padding: 0.3, paint: (context, bounds) => this.#paint(context, bounds) });
  #scaleBar = new ScaleBar({ imperial: false, maxWidth: 110 });
  #picture = null;

  // With `passive`, the wheel and one finger scroll the page, as on a plan that is only looked at.
  constructor(holder, { passive = false } = {}) {
    this.holder = Object.assign(holder, { plan: this });
    this.surface = element("div", { role: "img", ariaLabel: "Floor plan. Arrow keys pan; plus and minus zoom." });
    const control = (label, name, action) => Object.assign(button(label, action, "btn btn-sm btn-light border"), { ariaLabel: name });
    const controls = [control("+", "Zoom in", () => this.map.zoomIn(ZOOM_STEP)), control("−", "Zoom out", () => this.map.zoomOut(ZOOM_STEP)), control("Fit", "Fit", () => this.fit())];
    holder.classList.add("plan");
    holder.classList.toggle("passive", passive);
    holder.replaceChildren(this.surface, element("div", { className: "plan-controls btn-group d-print-none" }, ...controls));
    this.#painter = new Painter(holder);
    this.#pans = !(passive && matchMedia("(pointer: coarse)").matches);
    this.map = L.map(this.surface, {
      crs: L.CRS.Simple, zoomSnap: 0, zoomDelta: ZOOM_STEP, dragging: this.#pans, scrollWheelZoom: !passive, trackResize: false,
      // A tap on a plan that is still moving lands on the wrong spot.
      zoomAnimation: false, inertia: false, bounceAtZoomLimits: false,
      zoomControl: false, attributionControl: false, doubleClickZoom: false, boxZoom: false, tapHold: false,
    });
    // These run before Leaflet's own, so that a marker's drag does not pan.
    this.surface.addEventListener("pointerdown", (event) => this.#press(event), true);
    this.surface.addEventListener("pointermove", (event) => this.#slide(event), true);
    for (const name of ["pointerup", "pointercancel"]) addEventListener(name, (event) => this.#release(event), true);
    // A phone's keyboard or address bar changes only the height, and must not undo the user's zoom.
    const refit = () => this.floor && holder.clientWidth !== this.width && this.fit();
    new ResizeObserver(refit).observe(holder);
    matchMedia("print").addEventListener("change", refit);
  }

  // A picture with no scale is shown only `inPixels`, which are then the unit of every position.
  show(floor, { inPixels = false } = {}) {
    this.floor = floor;
    this.inPixels = inPixels;
    this.extent = floor.extent ?? (inPixels ? [0, 0, ...floor.pixels] : null);
    this.#picture?.remove();
    if (this.extent) {
      const [left, bottom, right, top] = this.extent;
      this.#picture = L.imageOverlay(floor.image, [[bottom, left], [top, right]], { pane: "tilePane" }).addTo(this.map);
    }
    this.fit();
  }

  fit() {
    const corners = this.zones.flatMap(({ polygons }) => polygons.flatMap(([ring]) => ring.map(([x, y]) => ({ x, y }))));
    const spots = [...this.markers, ...corners, ...this.lines.flatMap((line) => line.spots)];
    let [left, bottom, right, top] = this.extent ?? (spots.length ? [Infinity, Infinity, -Infinity, -Infinity] : [0, 0, 30, 20]);
    const room = this.extent ? 0 : 3;
    for (const { x, y } of spots) {
      [left, right] = [Math.min(left, x - room), Math.max(right, x + room)];
      [bottom, top] = [Math.min(bottom, y - room), Math.max(top, y + room)];
    }
    this.width = this.holder.clientWidth;
    if (!this.width) return;
    const natural = ((this.width - 2 * MARGIN) * (top - bottom)) / (right - left) + 4 * MARGIN;
    const height = Math.round(Math.max(280, Math.min(natural, innerHeight * 0.62)));
    const zoom = Math.log2(Math.min((this.width - 2 * MARGIN) / (right - left), (height - 2 * MARGIN) / (top - bottom)));
    this.surface.style.height = `${height}px`;
    Object.assign(this.map.options, { minZoom: zoom - 3, maxZoom: Math.max(zoom + 5, this.inPixels ? 0 : 7) });
    this.map.invalidateSize({ pan: false }).setView([(bottom + top) / 2, (left + right) / 2], zoom, { reset: true });
    if (!this.#shown) this.#sheet.addTo(this.map)._reset();
    if (this.inPixels) this.#scaleBar.remove();
    else this.#scaleBar.addTo(this.map);
  }

  reveal(position) {
    if (this.#shown) this.map.panInside(latLng(position), { padding: [40, 40], animate: false });
    this.draw();
  }

  get #shown() {
    return this.map.hasLayer(this.#sheet);
  }

  // Pixels to a metre.
  get scale() {
    return 2 ** this.map.getZoom();
  }

  toScreen(position) {
    const { x, y } = this.map.latLngToContainerPoint(latLng(position));
    return [x, y];
  }

  draw() {
    this.#frame ||= requestAnimationFrame(() => {
      this.#frame = 0;
      if (this.#shown) this.#sheet._reset();
    });
  }

  // The smallest, as in answers.
  zoneAt(position) {
    return this.zones.filter(({ polygons }) => polygons.some((rings) => encloses(rings, position))).sort((one, other) => areaOf(one) - areaOf(other))[0];
  }

  lineAt(position, among = this.lines) {
    const near = (from, to) => L.LineUtil.pointToSegmentDistance(position, from, to) * this.scale < 8;
    return among.findLast(({ spots }) => spots.some((spot, index) => index && near(spots[index - 1], spot)));
  }

  #paint(context, bounds) {
    const view = { bounds, scale: this.scale, origin: this.map.getPixelOrigin(), size: this.map.getSize(), grid: !this.extent, inPixels: this.inPixels };
    this.painted = this.#painter.paint(context, view, this);
  }

  #position(event) {
    const { lat, lng } = this.map.mouseEventToLatLng(event);
    return { x: centimetres(lng), y: centimetres(lat) };
  }

  // A marker with a badge stands on its spot like a pin, and is taken by its head.
  #nearest({ x, y }, reach) {
    const { scale } = this;
    let found;
    for (const marker of this.markers) {
      const gap = Math.hypot((marker.x - x) * scale, (marker.y - y) * scale + (marker.badge ? 12 : 0)) - (marker.selected || marker.badge ? 4 : 0);
      if (gap <= reach) [found, reach] = [marker, gap];
    }
    return found;
  }

  #press(event) {
    if (event.button || !this.#shown) return;
    if (!event.isPrimary) return this.#abandon();
    const touch = event.pointerType === "touch";
    const position = this.#position(event);
    const marker = this.#nearest(position, touch ? 16 : 10);
    // A finger that lands on a marker usually means to pan, so it drags only the selected one.
    const from = marker?.movable && (marker.selected || !touch) && { x: marker.x, y: marker.y };
    this.#gesture = { event, position, marker, from, moved: false };
    if (!from) return;
    this.map.dragging.disable();
    this.surface.setPointerCapture(event.pointerId);
  }

  #slide(event) {
    if (!this.#shown) return;
    const gesture = this.#gesture;
    if (!gesture) return void (event.pointerType === "mouse" && !event.buttons && this.#hover(this.#position(event)));
    gesture.moved ||= Math.hypot(event.clientX - gesture.event.clientX, event.clientY - gesture.event.clientY) >= TAP_PIXELS;
    if (!gesture.moved || !gesture.from) return;
    const now = this.#position(event);
    for (const axis of ["x", "y"]) gesture.marker[axis] = centimetres(gesture.from[axis] + now[axis] - gesture.position[axis]);
    this.onDrag?.(gesture.marker);
    this.draw();
  }

  #hover(position) {
    const marker = this.#nearest(position, 10);
    this.surface.title = (marker ?? this.lineAt(position, this.lines.filter((line) => line.title)))?.title ?? this.zoneAt(position)?.name ?? "";
    this.surface.classList.toggle("over-movable", Boolean(marker?.movable));
    this.onHover?.(position);
  }

  #release(event) {
    const gesture = this.#gesture;
    if (!gesture) return;
    if (event.type === "pointercancel") return this.#abandon();
    this.#end();
    if (!gesture.moved) this.#tap(gesture);
    else if (gesture.from) this.onMove?.(gesture.marker, gesture.from);
  }

  // A double click is one tap, and then `onDoubleTap`.
  #tap({ event, position, marker }) {
    const last = this.#lastTap;
    this.#lastTap = event;
    if (last && event.timeStamp - last.timeStamp < 500 && Math.hypot(event.clientX - last.clientX, event.clientY - last.clientY) < 8) this.onDoubleTap?.();
    else this.onTap?.(position, marker);
  }

  #abandon() {
    const { marker, from } = this.#gesture ?? {};
    this.#end();
    if (!from) return;
    Object.assign(marker, from);
    this.onDrag?.(marker);
    this.draw();
  }

  #end() {
    this.#gesture = null;
    if (this.#pans) this.map.dragging.enable();
  }

  get dragging() {
    return Boolean(this.#gesture?.from);
  }
}
