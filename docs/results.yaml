# The settings behind results.md. Give `root` your own copy of MSVD.

experiment: siglip2
datasets:
  msvd: {root: ../shared/msvd, missing_clips: skip}
  msrvtt300: {videos: ../shared/msrvtt/clips, captions: ../shared/msrvtt/captions.csv}
experiments:
  tuned: {seeds: [0, 1, 2]}
  quick: {extends: pretrained, generate: {effort: quick}}
  self_taught_careful: {extends: self_taught, generate: {effort: careful}}
  tuned_30: {extends: tuned, seeds: [0], subset: {clips: 30, captions: 1}}
  best_still: {extends: best, motion_probe: false}
  larger: {extends: quick, model: {name: HuggingFaceTB/SmolVLM2-500M-Video-Instruct, frames: 2}}

studies:
  table3: {seeds: [0]}
  table4: {seeds: [0]}
  ranking: {rows: {FAISS lists: {seeds: [0]}}}

  # Should `self_taught` learn each list's first sentence, or the whole list too?
  teaching:
    base: self_taught
    folds: 2
    seeds: [0]
    rows:
      First sentence: {}
      Whole list: {train: {ranking: logistic, listwise_weight: 0.3}}
      Not trained: {extends: quick}

  # The ranking term of `tuned`.
  terms:
    base: tuned
    folds: 2
    seeds: [0]
    rows:
      Control: {rank: &alone {weights: null}, train: {listwise_weight: 0}}
      Logistic: {rank: *alone, train: {ranking: logistic, listwise_weight: 1, neighbour_share: 0}}
      Strong logistic: {rank: *alone, train: {ranking: logistic, listwise_weight: 5, neighbour_share: 0}}
      Chances alone: {rank: *alone, train: {listwise_weight: 40, neighbour_share: 0}}
      Chances: {rank: *alone}

  # Can the listwise term be made to help? Rows that start late share the control's first nine epochs.
  search:
    folds: 2
    seeds: [0]
    rows:
      Control: {train: {listwise_weight: 0}}
      Per word, late: {train: {listwise_from: 10, per_word: true, listwise_weight: 0.5}}
      Without the caption, late: {lists: {include_self: false}, train: {listwise_from: 10}}
      Other clips, logistic, late:
        lists: {same_clip: false}
        train: {listwise_from: 10, ranking: logistic, listwise_weight: 0.5}
      Other clips, graded hinge per word, late:
        lists: {same_clip: false}
        train: {listwise_from: 10, ranking: hinge, margin: 0.5, graded: true, per_word: true, listwise_weight: 3}
      Other clips, graded hinge per word:
        lists: {same_clip: false}
        train: {ranking: hinge, margin: 0.5, graded: true, per_word: true, listwise_weight: 0.5}
      TF-IDF, K = 8, late: {lists: {order: tfidf, k: 8}, train: {listwise_from: 10}}
      TF-IDF, K = 8: {lists: {order: tfidf, k: 8}}
      Consensus, graded, late:
        lists: {order: consensus}
        train: {listwise_from: 10, graded: true, listwise_weight: 0.5}
      Consensus, graded logistic per word, late:
        lists: {order: consensus}
        train: {listwise_from: 10, ranking: logistic, graded: true, per_word: true, listwise_weight: 10}
      Consensus, without the caption, late: {lists: {order: consensus, include_self: false}, train: {listwise_from: 10}}

  # The network of `best`, without its reranker. The last row adds a caption for each training clip whose video we lack:
  # awk '!seen[$1]++' sents_train_lc_nopunc.txt > unpaired.txt
  options:
    base: best
    folds: 2
    seeds: [0]
    rows:
      With noise: &noisy {model: {noise: 1}, generate: {beam_size: 5}, rank: {folds: null}}
      No concept scores: {<<: *noisy, model: {noise: 1, concepts: false}}
      No noise: {<<: *noisy, model: {noise: 0}}
      Attention: {<<: *noisy, model: {noise: 1, decoder: attention}}
      Temporal encoder: {<<: *noisy, model: {noise: 1, decoder: temporal}}
      Captions without videos: {<<: *noisy, unpaired: unpaired.txt}
