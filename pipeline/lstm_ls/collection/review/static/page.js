// What all views share: elements, messages and names. Text is only ever set as text.

export const $ = (id) => document.getElementById(id);
export const fromTemplate = (id) => $(id).content.firstElementChild.cloneNode(true);
export const emit = (name, detail) => dispatchEvent(new CustomEvent(name, { detail }));

// The view's error goes with the view. The other two stay until their cause has gone.
const alerts = { view: "", unconfirmed: "", connection: "" };

export function warn(text, kind = "view") {
  alerts[kind] = text;
  const all = Object.values(alerts).filter(Boolean).join(" ");
  if ($("alert").textContent !== all) $("alert").textContent = all; // or a screen reader would repeat it
}

export function announce(text) {
  $("saved").textContent = text;
}

// For an event: its failure is shown.
export const reporting = (action) => (...values) => action(...values).catch((error) => warn(error.message));

export const number = (count) => count.toLocaleString("en");
export const counted = (count, one, many = `${one}s`) => `${number(count)} ${count === 1 ? one : many}`;

function clock(seconds) {
  const tenths = Math.round(seconds * 10);
  const [hours, minutes] = [Math.floor(tenths / 36000), Math.floor(tenths / 600) % 60];
  const rest = ((tenths % 600) / 10).toFixed(1).padStart(4, "0");
  return hours ? `${hours}:${String(minutes).padStart(2, "0")}:${rest}` : `${minutes}:${rest}`;
}

export function nameOf({ video, start, end }, between = " · ") {
  if (start === null && end === null) return video;
  return `${video}${between}${clock(start ?? 0)}–${end === null ? "end" : clock(end)}`;
}

export function factsOf({ camera, copies, duplicate_of }) {
  const facts = [camera && `Camera: ${camera}`, copies && `In ${copies + 1} identical files`, duplicate_of && !copies && `Duplicate of ${duplicate_of}`];
  return facts.filter(Boolean);
}
