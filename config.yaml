# Every setting and its default. Leave this file as it is: put what differs in your own file
# (`--configfile mine.yaml`), which is merged over it. Unknown keys are errors.
# Relative paths start at the folder in which the workflow runs.

experiment: paper             # the experiment behind results/<dataset>/metrics.json

# These change how work is done, so changing them reruns nothing.
cache_dir: cache              # features, captions and other costly results, stored by content; projects can share it
device: auto                  # auto (CUDA if there is a GPU), cpu or cuda
decode_timeout: 600           # seconds for one clip, after which it counts as undecodable
checkpoint_minutes: 3         # training saves a checkpoint this often, and after every epoch
scratch_gb: 50                # the most disk space for decoded frames that wait for feature extraction
dask_scheduler: null          # the address of a Dask cluster for decoding, as tcp://HOST:8786
tensorboard: false            # true also writes the training curves for TensorBoard. It needs the extra `tensorboard`
allow_import: []              # outside code that model folders may import, beside what these settings name: docs/extending.md
requests:                     # to a captioning server (model.server). Its key is read from LSTM_LS_API_KEY
  in_flight: 4                # at once, in each job
  timeout: 300                # seconds for one answer
  retries: 5                  # after a timeout, a rate limit or a server's error
cluster:                      # read by the profiles in workflow/profiles/; null is the scheduler's default
  account: null
  partition: null             # the partition, or queue, for jobs
  gpu_partition: null         # for jobs that have a GPU; null is `partition`
  gpu_type: null              # Slurm and LSF, as in a100
  options: []                 # further arguments for sbatch, qsub or bsub
  scheduler: null             # for the generic profile: pbs, sge or lsf; null detects it
  parallel_environment: smp   # SGE's parallel environment for several cores on one node

score:
  meteor: true                # false leaves METEOR out, and then nothing needs Java
  split: test                 # the split to score: test, or validation while you choose settings. It retrains nothing
  reversed: false             # true also captions those clips backwards, and reports how many captions change

# ---- Data sets: the name is the folder under results/ ----

dataset_defaults:
  layout: custom              # custom, msvd, mvad, lsmdc, msrvtt or demo
  root: null                  # the folder of a data set with a known layout
  videos: null                # a folder, searched recursively; with a known layout, root by default
  captions: null              # custom: a caption file, or a folder of them
  subtitles: false            # custom: true takes the .srt or .vtt files among the videos for captions
  mapping: null               # custom: a file of `name vidN` lines, for captions that are keyed by number
  encoding: null              # the encoding of caption files that are not UTF-8 and have no byte-order mark, as cp1252
  columns:                    # custom: the caption table's headers, where they are not usual ones
    clip: null
    caption: null
    split: null
    start: null               # or a column of [start, end] pairs
    end: null                 # or each clip's length, under a header such as `duration`
    source: null              # the video that a clip was cut from
  times: null                 # custom: seconds, milliseconds, frames (with an fps column), a frame rate, or ignore
  text_files: null            # custom: `lines` if each line of a video's .txt is a caption, `whole` if the file is one
  source_pattern: null        # custom: a regular expression whose group is a file's source video, as '(.+)_\d+'
  split:                      # shares of the clips, where the captions give no split; a source video stays in one split
    validation: 0.1           # also drawn from train, where the captions give only train and test
    test: 0.1
    seed: 0
  missing_clips: error        # error, or skip: leave out missing and undecodable clips and bad times, and list them
  shards: 4                   # jobs for each video stage
  model: null                 # the model folder behind results/<dataset>/captions.csv; null is the experiment `pretrained`
  effort: null                # of those captions: careful or quick, as under `generate` below; null is the model's own
  self_taught: false          # true is careful on a sample of scenes, adapts the model as the experiment `self_taught` does,
                              # and captions the other scenes quickly
  scenes: false               # true, for videos that have no captions: divide them into scenes, and caption those
  speech: false               # true also transcribes the speech. It needs the extra `speech`
  search: false               # true: a run with no target also makes the index for `lstm-ls search`
  sources:                    # msvd: where an absent root is downloaded from, in this order; null skips one
    huggingface: null
    utexas: null

datasets:
  msvd:
    layout: msvd
    root: data/msvd           # downloaded when absent
    shards: 8
    sources:
      huggingface: https://huggingface.co/datasets/friedrichor/MSVD/resolve/9aa95a3039c106ee9e0969d82d7ce5a9efab1196
      utexas: https://www.cs.utexas.edu/users/ml/clamp/videoDescription
  mvad: {layout: mvad, root: data/mvad, shards: 64}
  lsmdc: {layout: lsmdc, root: data/lsmdc, shards: 64}
  msrvtt: {layout: msrvtt, root: data/msrvtt, shards: 32}
  demo: {layout: demo, root: data/demo, shards: 2}    # rendered when absent

# ---- Collections: how the data sets' `scenes`, `speech` and `search` work, and how reviews train the model ----

scenes:
  detector: adaptive          # PySceneDetect's adaptive or content; null finds no cuts, for clips that are cut already
  threshold: null             # lower finds more cuts and transitions; null is the detector's own: 3 for adaptive, 27 for content
  shortest: 0.6               # seconds; a shorter shot joins its neighbour
  longest: 30                 # seconds; a longer take is divided into equal parts; null never

speech:
  model: openai/whisper-base  # a Hugging Face repository of Whisper, or a folder with a copy of one
  language: null              # a code, such as de; null detects it

search:
  features: {backbone: siglip2, frames: 3} # a backbone of the family siglip, written as in an experiment

export:                       # the options of `lstm-ls export`, so that a set can be made again: docs/collections.md
  format: null                # vtt, srt, txt, csv, jsonl, otio or edl. If one is named, this section holds only for it
  to: null                    # a folder; null is results/<dataset>/export/<format>
  query: null                 # only the scenes that match this text well
  image: null                 # or that look like this picture
  top: null                   # at most so many: the best matches, or else the first
  weak: false                 # true fills up `top` with scenes that do not match well
  video: []                   # only these videos, folders or patterns, below the video folder
  reviewed: null              # true takes only the scenes that a person has reviewed, and false only the others
  seconds: null               # as in 2-6. A longer clip is trimmed; the other formats leave a longer scene out
  skip: []                    # any of duplicates, static and text
  size: null                  # as in 832x480. This and the rest are for the clips of txt and jsonl
  fps: null                   # as in 16. A clip then has 4n+1 frames
  prefix: null                # goes before each caption, such as a trigger word
  keep_bars: false            # true does not remove black bars

review:
  ready: 20                   # where captions took one pass, the review page writes candidates this many scenes ahead
  learn: true                 # true fine-tunes the model on the reviews; false uses the reviewed captions, and trains nothing
  adapter_rank: 16            # this and the next are for a pretrained model that is not tuned yet, as under `model` below
  adapter_layers: 12
  generate:                   # for the fine-tuned model; null keeps the setting of the model that it started from
    {beam_size: null, max_words: null, length_penalty: null}
  train:                      # for fine-tuning; merged over experiment_defaults.train
    {likelihood_weight: 1, listwise_weight: 0.3, ranking: logistic, listwise_from: 1, epochs: 2, learning_rate: 0.001,
     weight_decay: 0, clips_per_batch: 2, min_batches: 1}

# ---- Backbones: a name in `features` that is not listed here is a timm model ----

backbone_defaults:
  family: timm                # timm, vgg19, c3d, siglip, dinov2, vlm, motion, or your own: my_module:load
  hub: null                   # a Hugging Face repository; a timm model knows its own
  revision: null              # the repository's commit; null takes the newest when it is first fetched
  url: null                   # a weight file to download, where there is no repository
  weights: null               # a local weight file (siglip, dinov2, vlm: a folder), used in place of `hub` and `url`
  frames: 6                   # uniformly sampled frames; for c3d, the maximum number of 16-frame clips
  precision: mixed            # mixed (float16 on a GPU, float32 on a CPU), float32, or int8 (8 bits on a CPU).
                              # With any but float32, a tuned language model uses bfloat16 on a CPU that has it
  channel_order: null         # rgb or bgr; null takes the order that the weights were trained with
  mean: null                  # the pixel mean, as three numbers from 0 to 255 in that order; null takes that of the weights

backbones:
  vgg19: {family: vgg19, hub: timm/vgg19.tv_in1k, frames: 28}
  c3d:
    family: c3d
    url: https://download.openmmlab.com/mmaction/recognition/c3d/c3d_sports1m_pretrain_20201016-dcc47ddc.pth
    frames: 28
  siglip2:
    family: siglip
    hub: google/siglip2-base-patch16-224
    revision: 75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2
  dinov2:
    family: dinov2
    hub: facebook/dinov2-small
    revision: ed25f3a31f01632728cabb09d1542f84ab7b0056
  motion: {family: motion, frames: 25} # how the camera and the subjects move, by optical flow. It has no weights
  smolvlm:                    # a video-language model; another `hub` gives a larger one
    family: vlm
    hub: HuggingFaceTB/SmolVLM2-256M-Video-Instruct
    revision: 9cda5c165b28c68a52e9bb542d2b89f0f6963709
    frames: 1
    precision: int8

# ---- Experiments: each names only what differs from these defaults, or from the one it `extends` ----

experiment_defaults:
  # The sources of features, which are concatenated. Each is a backbone's name, {backbone: NAME, frames: 12, ...} or {file: PATH}.
  features: [vgg19, c3d]
  flow: null                  # a 2-D backbone for optical flow, which then gets a second LSTM
  unpaired: null              # a caption file whose captions are learnt without videos, through the text encoder
  partners: []                # the rest of the ensemble: experiments whose models also propose and score candidates for
                              # the reranker. They are trained with this experiment's seeds and subset
  judge: null                 # a backbone with a text encoder, for the reranker's `text`; null takes one from the features
  motion_probe: false         # true learns which words depend on motion and order, and revises careful captions by them
  subset:                     # for learning curves: with either, training sees no validation clips
    clips: null               # the maximum number of training clips
    captions: null            # the maximum number of captions for each of them; the first ones are kept
  pool:                       # mean pooling of a clip's frame features
    normalise: true           # scale each frame's vector to unit length before the mean
    order: false              # true adds each backbone's trend: the mean of the later half less that of the earlier half
  vocabulary:
    min_count: 1              # rarer training words become the unknown word
  lists:                      # the ranked lists of sentences that the ranking loss (Eq. 11) learns from
    source: captions          # captions: each caption's nearest captions, as in the paper
                              # own: the warmed-up model's k candidates, ranked by agreement with the clip's captions
                              # judge: the untrained model's candidates, as its reranker ranks them. The first is learnt as
                              # the clip's caption, and none of your captions is read
    clips: null               # judge: how many training clips get a list; null is all
    k: 4                      # sentences in a ranked list
    include_self: true        # the caption itself is first in its list, and k counts it
    same_clip: true           # other captions of the same clip may be neighbours
    order: binary             # binary (the paper's distance), tfidf, or consensus: TF-IDF distance to all the clip's captions
    seed: 0                   # breaks ties between sentences at equal distance
  model:
    decoder: lstm             # lstm (the paper's), mean_lstm, attention, s2vt, lstm_e, temporal, pretrained, or your own: my_module:Mine
    prompt: null              # the prompt of the decoder `pretrained`; null asks for one short sentence
    name: null                # in `pretrained` or `tuned`, another model: a hub id, a transformers folder, or a server's model
    revision: null            # that hub id's commit; null takes the newest when it is first fetched
    server: null              # an OpenAI-compatible endpoint that frames are sent to, such as http://127.0.0.1:11434/v1
    frame_size: null          # the most pixels of the longer side of the frames that a named model gets; null is 512
    adapter_rank: null        # a number fine-tunes the decoder `pretrained`, by LoRA of this rank
    adapter_layers: null      # how many of its last layers are fine-tuned; null is all
    hidden_size: 1024         # also the width of the word and video embeddings
    dropout: 0.5
    noise: 0.0                # noise that is added to the video's features in training, as a multiple of their spread
    concepts: false           # true favours the words that the backbone's text encoder (siglip) matches with the video
    frames: 28                # the time steps in which attention, s2vt, temporal and your own decoders read a clip;
                              # the frames that a named model gets
    relevance_weight: 1.0     # the weight of lstm_e's relevance loss
    flow_weight: 0.4          # the flow network's share of each word's probability
  warm_up:                    # a first stage of training, by likelihood alone, from which `train` continues
    epochs: 0
    learning_rate: null       # null is that of `train`
  train:
    likelihood_weight: 1.0    # the weight of the cross-entropy loss; 0 gives Eq. 11 as printed
    listwise_weight: 0.1      # the weight of the ranking loss; 0 gives a plain likelihood captioner
    ranking: linear           # the ranking loss: linear (Eq. 10), logistic, hinge, or chance (expected risk: linear, on
                              # probabilities that are normalised over each list)
    margin: 1.0               # the margin of the hinge loss
    graded: false             # true scales a pair's margin (linear, logistic: its weight) by the gap between its scores
    per_word: false           # true ranks by energy (negative log probability) per word; the sum favours short sentences
    listwise_from: 1          # the first epoch that uses the lists
    neighbour_share: 0.0      # the share of the cross-entropy loss that goes to the list's other sentences, unranked
    epochs: 20                # the learning rate decays to 0 over these, on a cosine
    patience: 8               # stop after this many epochs without a better validation CIDEr; null never
    learning_rate: 0.0005
    weight_decay: 0.05        # decoupled, as in AdamW
    max_gradient_norm: 5.0
    batch_size: 128           # captions in a batch
    captions_per_clip: 8      # captions of one clip that are kept together in a batch, so that they share prefixes
    min_batches: 20           # batches shrink where an epoch would have fewer than this
    clips_per_batch: null     # a number replaces batch_size: a batch has this many clips, with captions_per_clip each,
                              # and an epoch has every clip once, or min_batches batches if that is more
    init_from: null           # a model folder to fine-tune
  generate:
    effort: careful           # careful lets the reranker choose, where there is one; quick is one pass of the first model
    beam_size: 5              # 1 is greedy
    max_words: null           # null is 30, or the longest training caption; for `pretrained` 12 (quick: 16), or 120 with a prompt
    length_penalty: 0.0       # captions are ranked by log probability / length ** this
  rank:                       # the reranker, which chooses the caption among the ensemble's candidates
    folds: null               # a number learns the reranker's weights by cross-validation, with this many folds
    weights: null             # without folds: fixed weights, by the names of the reranker features below
    samples: 0                # a language model's candidates: so many samples and the greedy sentence; 0 takes its beam
    views: 1                  # the decoder `pretrained` is given so many moments of a clip, one at a time; an odd number
    shortlist: 8              # how many of the best candidates the text encoder scores; its time grows with them
    # The reranker features, where `folds` is set. Those that an experiment cannot compute are left out.
    #   energy      the candidate's negative log probability under this experiment's model
    #   partners    the same, summed over the rest of the ensemble
    #   length      its number of words
    #   candidates  its n-gram agreement with the samples, or with the beam weighted by its probabilities
    #   verb        1 if an untuned model's short sentence has a verb such as "is running", and else 0
    #   similar     its n-gram agreement with the captions of similar training clips
    #   concepts    the concept scores of its words (see model.concepts)
    #   text        the cosine between its embedding by the text encoder and the clip's features
    evidence: [energy, length, candidates, concepts, text, partners]
    # The feature `similar`, and `retrieved` above 0, each put the training captions into the model folder.
    retrieved: 0              # how many captions of similar training clips are added to the candidates
  seeds: [0]                  # one model is trained for each; scores are their mean

experiments:
  paper: {}
  siglip2:                    # the same method on SigLIP 2 features, sized for a CPU
    features: [siglip2]
    vocabulary: {min_count: 2}
    model: {hidden_size: 256, frames: 6}
    train: {epochs: 14, learning_rate: 0.002}
  best:                       # the strongest LSTM, also sized for a CPU
    extends: siglip2
    motion_probe: true
    model: {concepts: true}
    train: {epochs: 10, likelihood_weight: 1, listwise_weight: 0}
    generate: {beam_size: 32}
    rank: {folds: 2, shortlist: 4, evidence: [energy, candidates, concepts, text]}
  pretrained:                 # a video-language model as it comes, with no training
    <<: &vlm
      {features: [smolvlm], judge: {backbone: siglip2, frames: 3}, flow: null, unpaired: null, partners: [],
       pool: {normalise: false}}
    model: {decoder: pretrained, frames: 4}
    train: {init_from: null}
    generate: {beam_size: 1}
    rank: &careful
      {folds: null, views: 3, samples: 6, shortlist: 6,
       weights: {energy: -1, length: -0.6, candidates: 22, verb: 5, text: 100}}
  self_taught:                # that model, adapted to its own careful captions. It reads none of the data set's
    <<: *vlm
    model: {decoder: pretrained, frames: 4, adapter_rank: 16}
    lists: {source: judge, clips: 100, k: 8}
    train:
      {likelihood_weight: 1, listwise_weight: 0, neighbour_share: 0, epochs: 2, learning_rate: 0.0005, weight_decay: 0,
       clips_per_batch: 2, min_batches: 1, init_from: null}
    generate: {effort: quick, beam_size: 1}
    rank: *careful
  tuned:                      # that model, adapted to the data set by likelihood and by ranked lists
    <<: *vlm
    model: {decoder: pretrained, frames: 4, adapter_rank: 16}
    motion_probe: true
    warm_up: {epochs: 1, learning_rate: 0.0005}
    lists: {source: own, k: 8}
    train:
      {likelihood_weight: 1, listwise_weight: 10, ranking: chance, graded: true, neighbour_share: 0.3, listwise_from: 1,
       epochs: 1, learning_rate: 0.0002, weight_decay: 0, clips_per_batch: 2, captions_per_clip: 12, min_batches: 30,
       init_from: null}
    generate: {beam_size: 8}
    rank: *careful
  demo:
    features: [{backbone: resnet18, frames: 4}, motion]
    pool: {order: true}
    model: {hidden_size: 128, dropout: 0.2, frames: 4}
    train: {epochs: 30, learning_rate: 0.004, batch_size: 64}

# ---- Studies: results/<dataset>/studies/<name>/table.md, .csv, .tex and report.html ----

study_defaults:
  base: null                  # the experiment that each row changes; null is the selected one
                              # (best has no listwise term, so the built-in studies put siglip2 in its place,
                              # also under an experiment that extends it)
  features: null              # in place of the base's
  seeds: [0, 1, 2]            # null takes the base's
  folds: null                 # a number: cross-validate on the training and validation clips, and use no test clips
  # Each row, by its name, holds what differs from the base, or from the experiment that the row `extends`.
  # A row with `only: NAME` uses that one of several backbones, and is left out where there is no such choice.
  rows: {}
  skip: []                    # rows to leave out
  control: null               # the row that the others are compared with; null is the first
  published: {}               # by row, the paper's scores
  published_on: null          # the layout of the data set on which those scores were published

studies:
  table1:
    rows: &systems
      Control:
        {model: {decoder: lstm}, flow: null, train: &unranked {likelihood_weight: 1, listwise_weight: 0, neighbour_share: 0}}
      LSTM: {model: {decoder: mean_lstm}, flow: null, train: *unranked}
      SA: {model: {decoder: attention}, flow: null, train: *unranked}
      S2VT (RGB): {model: {decoder: s2vt}, flow: null, train: *unranked}
      S2VT: {model: {decoder: s2vt}, flow: resnet18, train: *unranked}
      LSTM-E: {model: {decoder: lstm_e}, flow: null, train: *unranked}
      LSTM-LS (VGG): {model: {decoder: lstm}, flow: null, only: vgg19}
      LSTM-LS (C3D): {model: {decoder: lstm}, flow: null, only: c3d}
      LSTM-LS: {model: {decoder: lstm}, flow: null}
    published_on: msvd
    published:
      LSTM: {bleu4: 33.3, meteor: 29.1}
      SA: {bleu1: 80.0, bleu2: 64.7, bleu3: 52.6, bleu4: 41.9, meteor: 29.6}
      S2VT: {meteor: 29.8}
      LSTM-E: {bleu1: 78.8, bleu2: 66.0, bleu3: 55.4, bleu4: 45.3, meteor: 31.0}
      LSTM-LS (VGG): {bleu1: 78.1, bleu2: 65.9, bleu3: 56.4, bleu4: 46.5, meteor: 31.2}
      LSTM-LS (C3D): {bleu1: 79.2, bleu2: 66.3, bleu3: 56.7, bleu4: 46.9, meteor: 31.4}
      LSTM-LS: {bleu1: 80.2, bleu2: 69.0, bleu3: 60.1, bleu4: 51.1, meteor: 32.6}
  table2:
    rows: *systems
    skip: [S2VT (RGB), LSTM-LS (VGG), LSTM-LS (C3D)]
    published_on: mvad
    published: {SA: {meteor: 4.3}, LSTM: {meteor: 6.1}, S2VT: {meteor: 6.7}, LSTM-E: {meteor: 6.7}, LSTM-LS: {meteor: 6.9}}
  table3:
    rows:
      Control: {train: *unranked}
      K = 2: {lists: {k: 2}}
      K = 3: {lists: {k: 3}}
      K = 4: {lists: {k: 4}}
      K = 5: {lists: {k: 5}}
    published_on: msvd
    published:
      K = 2: {bleu4: 49.7, meteor: 32.3}
      K = 3: {bleu4: 50.0, meteor: 32.3}
      K = 4: {bleu4: 51.1, meteor: 32.6}
      K = 5: {bleu4: 49.8, meteor: 32.4}
  table4:
    rows:
      128 units: {model: {hidden_size: 128}}
      256 units: {model: {hidden_size: 256}}
      512 units: {model: {hidden_size: 512}}
      1024 units: {model: {hidden_size: 1024}}
    control: 1024 units
    published_on: msvd
    published:
      128 units: {bleu4: 45.4, meteor: 31.4}
      256 units: {bleu4: 46.9, meteor: 31.6}
      512 units: {bleu4: 48.7, meteor: 31.9}
      1024 units: {bleu4: 51.1, meteor: 32.6}
  listwise:
    rows:
      Control: {train: *unranked}
      As printed: {train: {likelihood_weight: 0, listwise_weight: 1, ranking: linear}}
      Linear: {train: {likelihood_weight: 1, listwise_weight: 0.1, ranking: linear}}
      Logistic: {train: {likelihood_weight: 1, listwise_weight: 0.2, ranking: logistic}}
      Strong logistic: {train: {likelihood_weight: 1, listwise_weight: 1, ranking: logistic}}
      Hinge: {train: {likelihood_weight: 1, listwise_weight: 0.2, ranking: hinge}}
      Unranked neighbours: {train: {likelihood_weight: 1, listwise_weight: 0, neighbour_share: 0.3}}
  best_ablation:              # each row adds one part to the row before it; the last adds noise to the second
    base: best
    rows:
      Control: {extends: siglip2, train: *unranked, motion_probe: true}
      Concept scores: {generate: {beam_size: 5}, rank: {folds: null}}
      A ranker, on the candidates' agreement: {rank: {evidence: [energy, candidates]}}
      Concept scores as evidence: {rank: {evidence: [energy, candidates, concepts]}}
      The text encoder (best): {}
      Similar clips' captions: {rank: {evidence: [energy, candidates, similar, concepts, text]}}
      Retrieved candidates and all evidence:
        rank: {retrieved: 8, evidence: [energy, length, candidates, similar, concepts, text]}
      Concept scores and noise: {model: {noise: 1}, generate: {beam_size: 5}, rank: {folds: null}}
  learning_curve:             # the report joins rows whose names differ only after the last comma
    features: null
    seeds: [0]
    control: pretrained
    rows:
      pretrained: {extends: pretrained}
      best, one caption, 10 clips: {extends: best, subset: {clips: 10, captions: 1}}
      best, one caption, 30 clips: {extends: best, subset: {clips: 30, captions: 1}}
      best, one caption, 100 clips: {extends: best, subset: {clips: 100, captions: 1}}
      best, one caption, all clips: {extends: best, subset: {captions: 1}}
      best, all captions, 10 clips: {extends: best, subset: {clips: 10}}
      best, all captions, 30 clips: {extends: best, subset: {clips: 30}}
      best, all captions, 100 clips: {extends: best, subset: {clips: 100}}
      best, all captions, all clips: {extends: best}
      tuned, one caption, 10 clips: {extends: tuned, subset: {clips: 10, captions: 1}}
      tuned, one caption, 30 clips: {extends: tuned, subset: {clips: 30, captions: 1}}
      tuned, one caption, 100 clips: {extends: tuned, subset: {clips: 100, captions: 1}}
      tuned, one caption, all clips: {extends: tuned, subset: {captions: 1}}
      tuned, all captions, 10 clips: {extends: tuned, subset: {clips: 10}}
      tuned, all captions, 30 clips: {extends: tuned, subset: {clips: 30}}
      tuned, all captions, 100 clips: {extends: tuned, subset: {clips: 100}}
      tuned, all captions, all clips: {extends: tuned}
  ranking:                    # tuned without its reranker; every row trains for as many steps from the same warm-up
    base: tuned
    features: null
    control: Control
    rows:
      Control: {rank: &alone {folds: null, weights: null}, train: {listwise_weight: 0}}
      Own candidates: {rank: *alone}
      FAISS lists: {rank: *alone, lists: {source: captions, k: 4}}
