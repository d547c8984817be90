// The form that asks for an API key, where the service wants one.

import { $, write } from "./dom.js";
import { getModels } from "./http.js";
import { secrets } from "./storage.js";

const FIT_FOR_A_SUBPROTOCOL = /^[\w.-]+$/;

export function askForKey() {
  const help = secrets.get("key")
    ? "The service did not accept that key. Check it, and try again."
    : "Whoever runs the service has one. It stays in this tab until you close it.";
  secrets.set("key", null);
  write("key-help", help);
  $("key-form").hidden = false;
  $("key").focus();
}

/** Finds out whether a key is wanted, and calls `onAccepted` whenever a typed one works. */
export function watchKey(onAccepted) {
  getModels().catch(({ code }) => code === "bad_key" && askForKey());

  $("key-form").onsubmit = async (event) => {
    event.preventDefault();
    const key = $("key").value.trim();
    if (!FIT_FOR_A_SUBPROTOCOL.test(key)) {
      return write("key-help", "The key may hold only letters, digits, “-”, “.” and “_”.");
    }
    secrets.set("key", key);
    try {
      await getModels();
    } catch ({ code, detail }) {
      return code === "bad_key" ? askForKey() : write("key-help", detail);
    }
    $("key-form").reset();
    $("key-form").hidden = true;
    $("camera").focus();
    onAccepted();
  };
}
