/* What the sampling source needs to hear of pmcd's requests. `self` is what its `open` returned. */
#pragma once

/* As clients_note. */
void sample_metrics_note_client(void *self, int client, int attribute, const char *value, int size);
void sample_metrics_forget_client(void *self, int client);
