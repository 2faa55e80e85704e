# What differs between the configs of model families. The keys were read from the configuration and
# modelling files of transformers 5.27.

# Other spellings of a key, in order of preference.
synonyms:
  hidden_size: [n_embd, d_model, dim, n_embed]
  num_attention_heads: [n_head, n_heads, num_heads, attention_heads]
  num_key_value_heads: [num_kv_heads, n_kv_heads, multi_query_group_num]
  num_hidden_layers: [n_layer, n_layers, num_layers]
  head_dim: [attention_head_dim, kv_channels, d_kv]
  intermediate_size: [ffn_hidden_size, ffn_dim, n_inner, d_ff, dff, hidden_dim]
  dense_intermediate_size: [intermediate_size_mlp]
  vocab_size: [padded_vocab_size]
  hidden_act: [mlp_hidden_act, hidden_activation, activation_function, activation]
  num_experts: [num_local_experts, n_routed_experts, moe_num_experts]
  num_experts_per_tok: [top_k_experts, experts_per_token, num_experts_per_token, moe_k, moe_topk, moe_top_k]
  n_shared_experts: [num_shared_experts, moe_num_shared_experts, num_shared_expert]
  shared_expert_intermediate_size: [moe_shared_expert_intermediate_size, shared_intermediate_size]
  first_k_dense_replace: [num_dense_layers, moe_layer_start_index]
  decoder_sparse_step: [interleave_moe_layer_step, moe_layer_interval]
  attn_output_gate: [attention_output_gate]
  layer_types: [layers_block_type, hybrid_override_pattern]
  sliding_window: [sliding_window_size]
  sliding_window_pattern: [_sliding_window_pattern, global_attn_every_n_layers]
  use_qk_norm: [qk_layernorm]
  mamba_num_heads: [mamba_n_heads]
  mamba_head_dim: [mamba_d_head]
  ssm_state_size: [mamba_d_state]
  n_groups: [mamba_n_groups]
  rms_norm: [rmsnorm, rms_norm_eps]

# The words of `layer_types`, by the kind of layer that each means.
layer_kinds:
  full: [full_attention, attention, global, "*", G]
  window: [sliding_attention, L]
  chunked: [chunked_attention]
  sparse: [deepseek_sparse_attention, indexed_attention, minimax_m3_sparse]
  linear: [linear_attention]
  mamba: [mamba, M]
  mlp: [mlp, "-"]
  experts: [moe, E]

# What a family's code takes for granted. A `model_type` gets the defaults of every pattern that it
# matches, a later one first, and the config's own keys come before all. These keys are tiler's:
#
#   gated_mlp             the feed-forward block has a gate, whatever its activation's name
#   rms_norm, rotary      it has RMS norms, and rotary positions
#   sandwich_norm         each block has a norm after it too
#   one_norm_a_layer      the mixer and the feed-forward block both read the same norm's output
#   one_block_a_layer     a layer is a mixer or a feed-forward block, and not both
#   mlp_beside_experts    an expert layer keeps its dense block too
#   encoder               attention is not causal, and there is no lm_head
#   unknown_part          what it has that no key shows and tiler cannot plan, so that it is refused
families:
  "llama*|qwen*|mistral*|mixtral|*gemma*|chatglm|deepseek*|bitnet":
    {gated_mlp: true, rms_norm: true, rotary: true}
  "*bert*|vit*|electra|mpnet": {encoder: true}
  "modernbert*": {gated_mlp: true, rotary: true}
  "modernbert-decoder": {encoder: false}
  "jetmoe": {unknown_part: experts in its attention}
  "gemma2*": {sandwich_norm: true, sliding_window_pattern: 2}
  "gemma3*|gemma4*": {sandwich_norm: true, sliding_window_pattern: 6, use_qk_norm: true}
  "gemma*|gpt2|bloom|opt|cohere*": {tie_word_embeddings: true}
  "gemma4*": {mlp_beside_experts: true}
  "phi|gptj|codegen|cohere|cohere2": {one_norm_a_layer: true}
  "cohere2": {sliding_window_pattern: 4}
  "qwen3*": {use_qk_norm: true}
  "qwen3_next|qwen3_5*": {attn_output_gate: true, full_attention_interval: 4}
  "llama4*": {n_shared_experts: 1, no_rope_layer_interval: 4}
  "nemotron_h": {one_block_a_layer: true, rms_norm: true, rotary: false, gated_mlp: false}

# A key that matches `structural`, has a value and was not read may change the model's layers, so the
# config is refused. One that matches `harmless` cannot.
structural: >-
  expert|moe|rank$|mamba|ssm|linear_|sparse|^index|window|layer_type|block_|_blocks|pattern|per_layer
  |shared|kv_|swa_|dense|_config$|_configs$|intermediate|ffn_|heads|head_dim|head_size|_head$|conv
  |recurrent|loop|cross_att|_gate$|gating|altup|ngram|^ple_|compress|^hc_|mlp_|state_size|d_inner
  |attn_layer|attn_type|attention_type|chunk_size$|_idxs$|_indices$|_layer_ids$|expansion|is_decoder
  |decoder_layers|codebooks|embedding_size|_hidden_size$|global_att|_cycles$
harmless: >-
  mtp|nextn|drop|eps|bias|loss|coef|router|routing|rope|rotary|norm|limit|softcap|multiplier|scal
  |init|dtype|token|vision|visual|audio|image|video|speech|talker|code2wav|projector|kernels|_act$
  |quantization_config|fuse|impl|cache|overlap|^vocab_size_|^no_repeat|chunk_size_|pruned_heads
  |backend|_fp32|fp32_|transformers|^_|pooler|^attention_chunk_size$|^conv_kernel|conv_kernel_dim
  |^mamba_(d_conv|expand|chunk_size)$|^chunk_size$|^time_step|sinkhorn
  |_selection_fn$|^linear_(a_log|dt|allow)_

# For each `quant_method`: the bits and kind of the weights, whether the activations are quantised
# alike, and what a scale serves. The config's own `bits`, `group_size` and block size come first.
quantisations:
  fp8: {bits: 8, is_float: true, activations: true, granularity: token+channel}
  fbgemm_fp8: {bits: 8, is_float: true, activations: true, granularity: token+channel}
  mxfp8: {bits: 8, is_float: true, activations: true, granularity: mx}
  mxfp4: {bits: 4, is_float: true, activations: false, granularity: mx}
  fp4: {bits: 4, is_float: true, activations: false, granularity: mx}
  nvfp4: {bits: 4, is_float: true, activations: true, granularity: "group:16"}
  gptq: {bits: 4, is_float: false, activations: false, granularity: "group:128"}
  awq: {bits: 4, is_float: false, activations: false, granularity: "group:128"}
  bitsandbytes: {bits: 4, is_float: false, activations: false, granularity: "group:64"}
  w8a8: {bits: 8, is_float: false, activations: true, granularity: channel}
  w8a8_dynamic: {bits: 8, is_float: false, activations: true, granularity: token+channel}
  w8a16: {bits: 8, is_float: false, activations: false, granularity: channel}
  w4a16: {bits: 4, is_float: false, activations: false, granularity: "group:128"}
