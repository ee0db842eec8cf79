import type { Database } from "./schema.ts";

/** Results kept by a key made from their inputs, so that work done before a crash is not done again. */
export class Jobs {
  constructor(private readonly database: Database) {}

  /** The result must survive JSON. A failure is not kept. */
  async once<T>(key: string, work: () => Promise<T>): Promise<T> {
    const done = await this.database.selectFrom("jobs").select("result").where("key", "=", key).executeTakeFirst();
    if (done) return JSON.parse(done.result);
    const result = await work();
    await this.database
      .insertInto("jobs")
      .values({ key, result: JSON.stringify(result) })
      .onConflict((conflict) => conflict.doNothing())
      .execute();
    return result;
  }
}
