// What outlasts a reload. Unlike a cookie, localStorage is this port's alone.

const unstored = new Map(); // what the browser refused, since it is full or stores nothing

export function stored(key) {
  try {
    return unstored.has(key) ? unstored.get(key) : localStorage.getItem(key);
  } catch {
    return null;
  }
}

// null removes the value. Returns whether the browser took it.
export function store(key, value) {
  try {
    if (value === null) localStorage.removeItem(key);
    else localStorage.setItem(key, value);
    unstored.delete(key);
    return true;
  } catch {
    unstored.set(key, value);
    return false;
  }
}
