// The form that asks for an API key, where the service wants one.

import { Service } from "../lib/service.js";
import { Store } from "../lib/storage.js";
import { $, write } from "./dom.js";
import { notify } from "./notices.js";

const secrets = new Store("sessionStorage", "gazeline");

export const key = () => secrets.get("key");

export const service = () => new Service({ key: key() });

/** Says what went wrong, and asks for a key if that is the cause. */
export function report(error) {
  if (error.code !== "bad_key") return notify("action", error.message);
  notify("action", "Enter the key above to go on.");
  askForKey(error);
}

/** Finds out whether a key is wanted, and calls `onAccepted` whenever a typed one works. */
export function watchKey(onAccepted) {
  service()
    .call("models")
    .catch((error) => error.code === "bad_key" && askForKey(error));

  $("key-form").onsubmit = async (event) => {
    event.preventDefault();
    secrets.set("key", $("key").value.trim());
    try {
      await service().call("models");
    } catch (error) {
      return error.code === "bad_key" ? askForKey(error) : write("key-help", error.message);
    }
    $("key-form").reset();
    $("key-form").hidden = true;
    $("camera").focus();
    onAccepted();
  };
}

function askForKey({ message }) {
  write(
    "key-help",
    key() ? message : "Whoever runs the service has one. It stays in this tab until you close it.",
  );
  secrets.set("key", null);
  $("key-form").hidden = false;
  $("key").focus();
}
