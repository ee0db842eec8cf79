/** A failure whose message is written for the user, and is shown without a stack trace. */
export class KeeprateError extends Error {}

/** A request that cannot be served as it stands. `field` names the part at fault. */
export class RequestError extends KeeprateError {
  readonly status: number;
  readonly field: string | null;
  readonly code: string | null;

  constructor(message: string, details: { status?: number; field?: string; code?: string } = {}) {
    super(message);
    this.status = details.status ?? 400;
    this.field = details.field ?? null;
    this.code = details.code ?? null;
  }
}

/** The engine or the upstream failed. The model is never blamed for it. */
export class InfrastructureError extends KeeprateError {}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
