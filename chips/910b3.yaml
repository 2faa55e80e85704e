format: 1
extends: 910b2
name: 910b3
title: Ascend 910B3 (Atlas A2)

cores: {value: 20, source: INI}
