// The message box. Each person has a draft in each channel and thread.

import { h } from "./dom.js";
import { act, current, draft, set, state } from "./state.js";

const MAX_BYTES = 20 * 2 ** 20;

const typed = () => draft(JSON.stringify(current().here));

function attach(files) {
  const names = new Set([...files].map(({ name }) => name));
  const all = [...typed().files.filter(({ name }) => !names.has(name)), ...files];
  if (all.reduce((sum, { size }) => sum + size, 0) > MAX_BYTES) {
    return set({ error: "The playground takes up to 20 MB of files in a message." });
  }
  typed().files = all;
  set({ error: "" });
}

export const dropZone = () => ({
  ondragover: (event) => event.preventDefault(),
  ondrop(event) {
    if (!event.dataTransfer.files.length) return;
    event.preventDefault();
    attach(event.dataTransfer.files);
  },
});

const encoded = (file) =>
  new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve([file.name, reader.result.split(",")[1] ?? ""]);
    reader.onerror = () => reject(new Error(`${file.name} cannot be read.`));
    reader.readAsDataURL(file);
  });

/** Do something here, with the files that wait in the message box. */
export async function actWithFiles(interaction, details) {
  const mine = typed();
  const { here } = current();
  const { files } = mine;
  mine.files = [];
  set();
  const sent = await Promise.all(files.map(encoded)).then(
    (pairs) => act(interaction, { ...here, ...details, files: Object.fromEntries(pairs) }),
    (error) => set({ error: error.message }),
  );
  if (!sent) mine.files = [...files, ...mine.files];
  set();
  return sent;
}

export const attached = () => typed().files.map(({ name }) => name);

async function send(event) {
  event.preventDefault();
  const mine = typed();
  const { text, files } = mine;
  if (!text.trim() && !files.length) return;
  mine.text = "";
  if (!(await actWithFiles("say", { text, mention: state.mention }))) mine.text = text + mine.text;
  set();
}

export function composer() {
  const { open, root } = current();
  const mine = typed();
  const label = root ? "Reply in the thread" : `Message ${open.name}`;
  const remove = (file) => () => {
    mine.files = mine.files.filter((other) => other !== file);
    set();
  };
  const choose = ({ target }) => {
    attach(target.files);
    target.value = "";
  };
  return h(
    "form.composer",
    { onsubmit: send },
    h("textarea", {
      rows: 2,
      "aria-label": label,
      placeholder: `${label}, drop a file, or type /grok help`,
      draft: mine.text,
      oninput: ({ target }) => (mine.text = target.value),
      onkeydown: (event) =>
        event.key === "Enter" && !event.shiftKey && !event.isComposing && send(event),
    }),
    h(
      "div.controls",
      {},
      h(
        "label.button",
        {},
        "Attach",
        h("input.unseen", { type: "file", multiple: true, onchange: choose }),
      ),
      mine.files.map((file) =>
        h(
          "button.chip",
          { type: "button", "aria-label": `Remove ${file.name}`, onclick: remove(file) },
          `${file.name} ×`,
        ),
      ),
      !open.dm &&
        h(
          "label.muted",
          {},
          h("input", {
            type: "checkbox",
            checked: state.mention,
            onchange: ({ target }) => set({ mention: target.checked }),
          }),
          " Mention @Grok",
        ),
      h("button.button.primary.send", {}, "Send"),
    ),
  );
}
