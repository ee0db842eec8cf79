/** The band that SAO reports for coding. */
const [MIN_RATIO, MAX_RATIO] = [0.2, 4];

/**
 * How much likelier the trainer finds a token than the sampler did, or 0 if they have parted too far for it to count.
 * It is taken token by token: multiplied over a reply, small gaps would mask every long one.
 */
export function importance(trainerLogprob: number, samplerLogprob: number): number {
  const ratio = Math.exp(trainerLogprob - samplerLogprob);
  return ratio > MIN_RATIO && ratio < MAX_RATIO ? ratio : 0;
}
