format: 1
extends: 950pr_9589
name: 950dt_9582
title: Ascend 950DT_9582
aliases: [950dt]

bandwidth:
  memory_tbps: {value: 3.6, source: "assumed: nine tenths of the published 4 TB/s"}
