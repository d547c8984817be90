// One line of plain words about what is wrong. Of several troubles, the most basic shows.

import { write } from "./dom.js";

const notices = { source: "", connection: "", service: "", face: "", screen: "" };

/** Without text, the topic's trouble is over. */
export function notify(topic, text = "") {
  notices[topic] = text;
  const first = Object.values(notices).find(Boolean) ?? "";
  write("notice", first);
  write("screen-notice", first);
}

export function clearNotices() {
  for (const topic of Object.keys(notices)) notify(topic);
}
