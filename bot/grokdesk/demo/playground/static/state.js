// What the server last pushed, what only this page knows, and the line between them.

const ROLES = ["member", "admin", "finance", "guest"];

export const state = {
  view: null,
  role: "admin",
  conversation: null, // an id, or "home"
  thread: null,
  drafts: new Map(Object.entries(JSON.parse(sessionStorage.getItem(location.pathname) ?? "{}"))),
  mention: true,
  calling: null, // the "Call an action" form, while it is open
  tracing: false, // on a phone, the trace takes the place of the conversation
  following: false, // the person has just acted, so the next drawing shows the latest
  error: "",
  notice: "",
  offline: false,
};

export const changes = new EventTarget();
let socket;

export function set(values = {}) {
  Object.assign(state, values);
  changes.dispatchEvent(new Event("change"));
}

function connect(role) {
  socket?.close();
  const address = new URL(`${role}/socket`, location.href.replace("http", "ws"));
  const mine = (socket = new WebSocket(address));
  mine.onmessage = ({ data }) => mine === socket && set({ view: JSON.parse(data), offline: false });
  mine.onclose = () => mine === socket && set({ offline: true });
}

/** The address holds the person and the place, so that reload, Back and Forward keep them. */
export function followAddress() {
  const [named, conversation = null, thread = null] = location.hash.slice(1).split("/");
  const role = ROLES.includes(named) ? named : "admin";
  if (!socket || role !== state.role) connect(role);
  set({ role, conversation, thread, calling: null, tracing: false, error: "", notice: "" });
  if (conversation === "home") act("open_home");
}

export function go({ role = state.role, conversation, thread = null }) {
  const hash = `#${[role, conversation, thread].filter(Boolean).join("/")}`;
  if (hash !== location.hash) history.pushState(null, "", hash);
  followAddress();
}

/** Do something as the current person, and say whether it was done. */
export async function act(interaction, details = {}) {
  try {
    const body = JSON.stringify({ interaction, ...details });
    const response = await fetch(`${state.role}/do`, { method: "POST", body });
    if (!response.ok) throw new Error(await response.text());
    const { confirm, notice = "", ...place } = (await response.json()) ?? {};
    if (confirm) return window.confirm(confirm) && act(interaction, { ...details, confirmed: true });
    if (place.conversation) go(place);
    set({ error: "", notice, following: Boolean(place.conversation) });
    return true;
  } catch (error) {
    set({ error: error.message });
    return false;
  }
}

/** What the person on the page has typed somewhere, and not yet sent. */
export function draft(place) {
  const key = `${state.view.role} ${place}`;
  if (!state.drafts.has(key)) state.drafts.set(key, { text: "", files: [] });
  return state.drafts.get(key);
}

addEventListener("pagehide", () => {
  const words = [...state.drafts].map(([key, kept]) => [key, { ...kept, files: [] }]);
  sessionStorage.setItem(location.pathname, JSON.stringify(Object.fromEntries(words)));
});

/** The open conversation. Someone who is not in it gets their direct messages, or their first. */
export function current() {
  const { conversations } = state.view;
  const open =
    conversations.find(({ id }) => id === state.conversation) ??
    conversations.find(({ dm, messages }) => dm && messages.length && state.conversation) ??
    conversations[0];
  const root = open.messages.find(({ ts }) => ts === state.thread);
  return { open, root, here: { conversation: open.id, ts: root?.ts } };
}
