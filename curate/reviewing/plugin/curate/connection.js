// The tab's line to curate's server. Requests go one at a time, in the order the user made them,
// and an action is sent again until it is answered.

const DESK = "/curate/desk";
const RETRY_MS = 1000;
const tab = crypto.randomUUID();

export class Connection {
  /**
   * @param where () => what the tab shows: {open, crops, fresh}
   * @param show (answer) => whether the answer's frames are now on screen
   * @param trouble (text | null) => void
   */
  constructor({ where, show, trouble }) {
    Object.assign(this, { where, show, trouble });
    this.seen = null; // The revision on screen.
    this.run = null; // Which start of the server counted it.
    this.actions = 0; // Those not answered yet.
    this.serial = 0;
    this.polling = false;
    this.queue = Promise.resolve();
    addEventListener("beforeunload", (event) => this.actions && event.preventDefault());
    addEventListener("pagehide", () => navigator.sendBeacon(DESK, JSON.stringify({ tab })));
  }

  /** Send an action. It is judged against what the user saw now, not when its turn comes. */
  act(action) {
    const request = { action, serial: ++this.serial, acted_at: this.seen, acted_in: this.run };
    const { crops } = this.where();
    this.actions++;
    return this.enqueue(async () => {
      let answer;
      while (!(answer = await this.post({ ...request, crops }))) {
        await new Promise((resume) => setTimeout(resume, RETRY_MS));
      }
      this.actions--;
      return this.receive(answer);
    });
  }

  /** Say what is open, and hear of changes made elsewhere. */
  poll() {
    if (this.polling) return;
    this.polling = true;
    this.enqueue(async () => {
      this.polling = false;
      const answer = await this.post({});
      if (answer) this.receive(answer);
    });
  }

  enqueue(task) {
    const result = this.queue.then(task);
    this.queue = result.catch(console.error);
    return result;
  }

  async post(request) {
    const body = JSON.stringify({ tab, seen: this.seen, run: this.run, ...this.where(), ...request });
    const response = await fetch(DESK, { method: "POST", body }).catch(() => null);
    if (response?.ok) {
      this.trouble(null);
      return response.json();
    }
    // Sending it again would fail again, and hold up everything after it.
    if (response && response.status !== 403) return { refused: `Not saved: ${await response.text()}` };
    const unsaved = this.actions ? " Your last change is not saved yet: keep this tab open." : "";
    this.trouble(`Not connected. Run curate review again and open its link.${unsaved}`);
    return null;
  }

  receive(answer) {
    if (this.show(answer)) [this.seen, this.run] = [answer.revision, answer.run];
    return answer;
  }
}
