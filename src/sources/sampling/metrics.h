/* What the sampling source needs to hear of pmcd's requests. `self` is what its `open` returned. */
#pragma once

void sample_metrics_forget_client(void *self, int client);
