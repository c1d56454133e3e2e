import type { Attempt } from "../api/types";

/** Where a job or attempt runs. A node's cards are not this machine's, so they never go by their numbers alone. */
export function placeOf({ slurm, gpu_labels }: Pick<Attempt, "slurm" | "gpu_labels">): string {
  return slurm?.node ? `${slurm.node} #${slurm.job}` : gpu_labels.join(", ");
}
