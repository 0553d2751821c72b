// The connection to the server.

import { $ } from "./dom.js";

const STOPPED = "The playground has stopped. Start it again with helpkin demo.";

export function warn(words) {
  $("#alert").textContent = words;
}

/** Resolves to the answer, or to null after giving `complain` the reason. */
export async function ask(request, complain = warn) {
  complain("");
  try {
    const headers = { "Content-Type": "application/json" };
    const response = await fetch("/do", { method: "POST", headers, body: JSON.stringify(request) });
    if (response.ok) return await response.json();
    complain(await response.text());
  } catch {
    complain(STOPPED);
  }
  return null;
}

export function watch(show) {
  const socket = new WebSocket(`ws://${location.host}/live`);
  socket.onopen = () => warn("");
  socket.onmessage = (event) => show(JSON.parse(event.data));
  socket.onclose = () => {
    warn(STOPPED);
    setTimeout(watch, 1500, show);
  };
}

export function encoded(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => {
      const data = file.size ? reader.result.slice(reader.result.lastIndexOf(",") + 1) : "";
      resolve({ name: file.name, media_type: file.type, data });
    };
    reader.onerror = () => reject(new Error(`${file.name} cannot be read.`));
    reader.readAsDataURL(file);
  });
}
