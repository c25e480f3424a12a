// The order in which scenes are reviewed: that of the list, with the decided ones staying in their places.

import { PAGE, filters, offset } from "./address.js";
import { SEARCH_TIMEOUT_MS, api } from "./api.js";

let queue = { filters: null, offset: 0, scenes: [] }; // a page of the list, and what was fetched after it

const fetchPage = (of, more) => api(`scenes?${new URLSearchParams({ ...of, ...more })}`, null, SEARCH_TIMEOUT_MS);
const indexOf = (scene, { scenes }) => scenes.findIndex((one) => one.id === scene.id);

// Returns the view's page of the list, or the page that has the scene `around`, and starts the queue with it.
export async function loadPage(around = "") {
  const own = filters();
  const page = await fetchPage(own, { offset: offset(), around });
  const made = { filters: own, offset: page.offset, scenes: [...page.scenes] };
  if (isCurrent(made)) queue = made;
  return page;
}

const isCurrent = (one) => JSON.stringify(one.filters) === JSON.stringify(filters());

// After a reload or an undo, the queue may lack the scene. If the list lacks it too, it comes first.
async function queueWith(scene) {
  if (!isCurrent(queue) || indexOf(scene, queue) < 0) await loadPage(scene.id);
  if (indexOf(scene, queue) < 0) queue.scenes.unshift(scene);
  return queue;
}

export async function before(scene) {
  const own = await queueWith(scene);
  return own.scenes[indexOf(scene, own) - 1];
}

// Decided scenes may have left the list, so its pages are read again until one has a scene that is new.
export async function after(scene) {
  const own = await queueWith(scene);
  const next = () => own.scenes[indexOf(scene, own) + 1];
  for (let from = own.offset; !next(); from += PAGE) {
    const page = await fetchPage(own.filters, { offset: from });
    own.scenes.push(...page.scenes.filter((one) => indexOf(one, own) < 0));
    if (from + PAGE >= page.count) break;
  }
  return next();
}
