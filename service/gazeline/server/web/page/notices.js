// One line of plain words about what is wrong. Of several troubles, the most basic shows.

import { $, write } from "./dom.js";

const notices = { action: "", status: "" };

/** Without text, the topic's trouble is over. What answers an action is brought into view. */
export function notify(topic, text = "") {
  notices[topic] = text;
  write("notice", notices.action || notices.status);
  if (topic === "action" && text) $("notice").scrollIntoView({ block: "nearest" });
}
