// A drawing that the server does not have yet. The browser keeps it, so that it outlasts a reload.
export const same = (one, other) => JSON.stringify(one) === JSON.stringify(other);

// `base` is the server's drawing that `drawing` was made from. Gives null where both sides changed the same part.
export function merged({ base, drawing }, theirs) {
  const mine = Object.keys(theirs).filter((part) => !same(drawing[part], base[part]));
  // With another outline, the floor may have another scale.
  if ([...mine, "outline"].some((part) => !same(theirs[part], base[part]) && !same(theirs[part], drawing[part]))) return null;
  return structuredClone({ ...theirs, ...Object.fromEntries(mine.map((part) => [part, drawing[part]])) });
}

export class Draft {
  constructor(address) {
    this.key = `unsaved ${address}`;
  }

  keep(base, drawing) {
    localStorage.setItem(this.key, JSON.stringify({ base, drawing }));
  }

  read() {
    return JSON.parse(localStorage.getItem(this.key));
  }

  drop() {
    localStorage.removeItem(this.key);
  }
}
