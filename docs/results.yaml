# The settings behind results.md. Give `root` your own copy of MSVD.

experiment: siglip2
datasets:
  msvd: {root: ../shared/msvd, missing_clips: skip}
experiments:
  tuned: {seeds: [0, 1, 2]}
  quick: {extends: pretrained, generate: {effort: quick}}

studies:
  table1: {seeds: [0], skip: [S2VT]}
  table3: {seeds: [0]}
  table4: {seeds: [0], skip: [1024 units], control: 256 units}
  ranking: {skip: [FAISS lists]}

  # Should `self_taught` learn each list's first sentence, or the whole list too?
  teaching:
    base: self_taught
    folds: 2
    seeds: [0]
    rows:
      First sentence: {}
      Whole list: {train: {ranking: logistic, listwise_weight: 0.3}}
      Not trained: {extends: quick}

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
