// The live map's markers. Each glides to its new place, and leaves a trail of what this page has seen.
const GLIDE_MS = 700;
const TRAIL_MS = 30_000;
const still = matchMedia("(prefers-reduced-motion: reduce)");

export class Dots {
  #known = new Map();
  #frame = 0;

  constructor(plan) {
    this.plan = plan;
  }

  clear() {
    this.#known = new Map();
  }

  // Gives the markers, at their new places. `glide` then takes them there from where they were.
  place(devices, chosen) {
    const [before, now] = [this.#known, Date.now()];
    this.clear();
    for (const { name, x, y, radius, zone, silent } of devices) {
      const last = before.get(name);
      const recent = last && now - last.at < TRAIL_MS;
      const moved = recent && (last.to.x !== x || last.to.y !== y);
      const trail = recent ? last.trail.filter(({ at }) => now - at < TRAIL_MS) : [];
      if (moved) trail.push({ ...last.to, at: last.at });
      this.#known.set(name, {
        name, x, y, trail, at: now, to: { x, y }, from: moved ? { x: last.x, y: last.y } : null,
        kind: silent ? "silent" : "device", label: name, title: zone ? `${name}: ${zone}` : name, radiusM: radius, selected: name === chosen,
      });
    }
    return [...this.#known.values()];
  }

  glide() {
    cancelAnimationFrame(this.#frame);
    const moving = [...this.#known.values()].filter((dot) => dot.from);
    const start = performance.now();
    const step = () => {
      const share = Math.min(1, (performance.now() - start) / GLIDE_MS);
      const left = (1 - share) ** 2;
      for (const dot of moving) {
        dot.x = dot.to.x + left * (dot.from.x - dot.to.x);
        dot.y = dot.to.y + left * (dot.from.y - dot.to.y);
      }
      this.plan.draw();
      if (share < 1) this.#frame = requestAnimationFrame(step);
    };
    if (moving.length && !still.matches) step();
  }
}
