// Which release is live. The gateway reads that from the store for each new session, so a swap drops no request.
import { RequestError } from "../core/errors.ts";
import type { Release } from "../core/nouns.ts";
import type { Store } from "../store/store.ts";

/** Goes on from the release of this model that was live last, or starts with the model as it is. */
export function openLine(store: Store, model: string): Promise<void> {
  return store.transaction(async ({ releases }) => {
    const release =
      (await releases.lastShipped(model)) ?? (await releases.add({ model, checkpoint: null, parent: null }));
    if (release.status !== "live") await releases.makeLive(release.id);
  });
}

/** A person's decision, which needs no gate. Promoting an earlier release rolls back to it. */
export function promote(store: Store, id: string): Promise<Release> {
  return store.transaction(async ({ releases }) => {
    const [release, live] = [await releases.get(id), await releases.live()];
    if (release.model !== live.model) {
      throw new RequestError(`${id} is a release of ${release.model}, and this server runs ${live.model}.`, {
        status: 409,
      });
    }
    await releases.makeLive(id);
    return releases.get(id);
  });
}
