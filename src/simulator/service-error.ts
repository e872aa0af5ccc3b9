/** An error that AWS itself would answer with. Each protocol has its own way to send it. */
export class ServiceError extends Error {
  override readonly name = "ServiceError";
  /** The code on the wire. */
  readonly code: string;
  readonly status: number;

  constructor(code: string, message: string, status = 400) {
    super(message);
    this.code = code;
    this.status = status;
  }
}
