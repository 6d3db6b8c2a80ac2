// What the server last pushed, what only this page knows, and the line between them.

export const state = {
  view: null,
  role: "admin",
  conversation: null, // an id, or "home"
  thread: null,
  drafts: new Map(),
  mention: true,
  calling: null, // the "Call an action" form, while it is open
  error: "",
  offline: false,
};

export const changes = new EventTarget();
let socket;

export function set(values = {}) {
  Object.assign(state, values);
  changes.dispatchEvent(new Event("change"));
}

export function connect(role) {
  socket?.close();
  const mine = (socket = new WebSocket(
    new URL(`${role}/socket`, location.href.replace("http", "ws")),
  ));
  mine.onmessage = ({ data }) => mine === socket && set({ view: JSON.parse(data), offline: false });
  mine.onclose = () => mine === socket && set({ offline: true });
  state.role = role;
  if (state.conversation === "home") act("open_home");
}

export function go({ conversation, thread = null }) {
  set({ conversation, thread, error: "" });
  if (conversation === "home") act("open_home");
}

/** Do something as the current person, and say whether it was done. */
export async function act(interaction, details = {}) {
  try {
    const body = JSON.stringify({ interaction, ...details });
    const response = await fetch(`${state.role}/do`, { method: "POST", body });
    if (!response.ok) throw new Error(await response.text());
    const place = await response.json();
    if (place) go(place);
    else set({ error: "" });
    return true;
  } catch (error) {
    set({ error: error.message });
    return false;
  }
}

export function draft(key) {
  if (!state.drafts.has(key)) state.drafts.set(key, { text: "", files: [] });
  return state.drafts.get(key);
}

/** The open conversation, or this person's first if they are not in that one. */
export function current() {
  const { conversations } = state.view;
  const open = conversations.find(({ id }) => id === state.conversation) ?? conversations[0];
  const root = open.messages.find(({ ts }) => ts === state.thread);
  return { open, root, here: { conversation: open.id, ts: root?.ts } };
}
