format: 1
extends: 950pr_9589
name: 950pr_9579
title: Ascend 950PR_9579

cores: {value: 28, source: INI}

bandwidth:
  l2_tbps: {value: 4.55, source: "assumed: the 32-core part's 5.2, scaled by cores"}
