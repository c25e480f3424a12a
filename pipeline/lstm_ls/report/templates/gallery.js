// Searching, ordering and paging the clips. Only a study has `ours` and `theirs`.
const [gallery, search, order, ours, theirs, count, list, pages, earlier, later] =
  ["gallery", "search", "order", "ours", "theirs", "count", "clips", "pages", "earlier", "later"].map(id => document.getElementById(id));
const PAGE = matchMedia("(max-width: 48rem)").matches ? 6 : 12;
const plain = text => text.normalize("NFC").toLowerCase();
const clips = [...list.children].map(element => ({
  element,
  name: element.querySelector("h3").textContent,
  said: new Map([...element.querySelectorAll(".said")].map(one => [one.dataset.system, one])),
}));
const compared = () => ours ? [ours.value, theirs.value] : ["0"];
const score = (clip, side = 0) => Number(clip.said.get(compared()[side]).dataset.score);
const gain = clip => score(clip) - score(clip, 1);
const orders = {
  gain: (a, b) => gain(b) - gain(a),
  loss: (a, b) => gain(a) - gain(b),
  size: (a, b) => Math.abs(gain(b)) - Math.abs(gain(a)),
  worst: (a, b) => score(a) - score(b),
  best: (a, b) => score(b) - score(a),
  name: (a, b) => a.name.localeCompare(b.name, undefined, { numeric: true }),
};
const controls = [search, order, ours, theirs].filter(Boolean);
let found = [], start = 0;

function select(first) {
  const wanted = plain(search.value.trim()), systems = compared();
  found = clips.filter(({ element, said }) => {
    for (const [system, one] of said) one.hidden = !systems.includes(system);
    const words = [...element.querySelectorAll(".words:not(.said[hidden] *)")].map(part => part.textContent);
    return systems.every(system => said.has(system)) && plain(words.join("\n")).includes(wanted);
  }).sort(orders[order.value]);
  show(first < found.length ? first : 0);
}

function show(first) {
  const shown = found.slice(start = first, first + PAGE);
  for (const clip of shown) {
    clip.element.querySelector(".title").after(...new Set(compared().map(system => clip.said.get(system))));
    if (ours) showDifference(clip.element.querySelector(".difference"), Math.round(gain(clip)));
  }
  list.replaceChildren(...shown.map(clip => clip.element));
  count.textContent = shown.length ? `Clips ${start + 1} to ${start + shown.length} of ${found.length}` : "No clip matches.";
  pages.hidden = found.length <= PAGE;
  earlier.disabled = start === 0;
  later.disabled = start + PAGE >= found.length;
  remember();
}

function showDifference(label, difference) {
  label.textContent = `Δ CIDEr ${difference > 0 ? "+" : ""}${difference}`;
  label.className = `difference sign${Math.sign(difference)}`;
}

// The view is kept in the browser's history, for Back and for a reload.
function remember() {
  history.replaceState({ start, values: Object.fromEntries(controls.map(one => [one.id, one.value])) }, "");
}

function restore({ start = 0, values = {} }) {
  for (const control of controls) {
    const value = values[control.id] ?? control.value;
    // The report may have been written again since, with other systems.
    if (control === search || [...control.options].some(option => option.value === value)) control.value = value;
  }
  select(start);
}

for (const control of controls) control.addEventListener("input", () => select(0));
for (const [button, step] of [[earlier, -PAGE], [later, PAGE]]) {
  button.addEventListener("click", () => { show(start + step); gallery.scrollIntoView(); });
}
addEventListener("hashchange", remember); // a link to a section makes another entry
restore(history.state ?? {});
