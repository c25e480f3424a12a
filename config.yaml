# Every setting and its default. Leave this file as it is: put what differs in your own file
# (`--configfile mine.yaml`), which is merged over it. Unknown keys are errors.
# Relative paths start at the folder in which the workflow runs.

experiment: paper             # the experiment behind results/<dataset>/metrics.json

# These affect only how the work is done, so changing them reruns nothing.
cache_dir: cache              # features, captions and other costly results, stored by content; projects can share it
device: auto                  # auto (CUDA if there is a GPU), cpu or cuda. If torch cannot use your GPU, set cpu:
                              # with auto, jobs would use the CPU, but run only one at a time for each GPU.
                              # Changing this setting keeps the features that you have. But if
                              # extraction runs again on another kind of device, it does not reuse the cached features
decode_timeout: 600           # a clip fails if decoding it takes longer than this many seconds
checkpoint_minutes: 3         # training saves a checkpoint this often, and after every epoch
scratch_gb: 50                # the most disk space for decoded frames that wait for feature extraction. The extraction
                              # job decodes any that do not fit, and so holds its GPU for longer; more `shards` help
dask_scheduler: null          # the address of a Dask cluster for decoding, as tcp://HOST:8786
tensorboard: false            # true also writes the training curves for TensorBoard. It needs the extra `tensorboard`
allow_import: []              # further code of yours that model folders may import: docs/training.md#your-own-decoder-or-backbone
requests:                     # limits for a captioning server (model.server). Its API key is read from LSTM_LS_API_KEY
  in_flight: 4                # how many requests each job sends at once
  timeout: 300                # how many seconds to wait for one answer
  retries: 5                  # how often to try again after a timeout, a rate limit or a server error
cluster:                      # read by the profiles in workflow/profiles/; null is the scheduler's default
  account: null
  partition: null             # the partition, or queue, for jobs
  gpu_partition: null         # the partition for jobs that use a GPU; null uses `partition`
  gpu_type: null              # the kind of GPU to request from Slurm or LSF, such as a100
  options: []                 # further arguments for sbatch, qsub or bsub
  scheduler: null             # for the generic profile: pbs, sge or lsf; null detects it
  parallel_environment: smp   # SGE's parallel environment for several cores on one node

score:
  meteor: true                # false leaves METEOR out, and then nothing needs Java
  split: test                 # the split to score: test, or validation while you choose settings. It retrains nothing
  reversed: false             # true also captions those clips backwards, and reports how many captions change

# ---- Data sets: each one's name is also its folder under results/ ----
# A comment that begins with a layout, such as "custom:", applies only to that layout. See docs/formats.md.

dataset_defaults:
  layout: custom              # custom, msvd, mvad, lsmdc, msrvtt or demo
  root: null                  # the folder of a data set with a known layout
  videos: null                # the video folder, which is searched recursively; with a known layout, null uses `root`
  captions: null              # custom: a caption file, or a folder of them
  subtitles: false            # custom: true takes the .srt or .vtt files among the videos for captions
  mapping: null               # custom: a file of `name vidN` lines, for captions that are keyed by number
  encoding: null              # the encoding of caption files that are not UTF-8 and have no byte-order mark, as cp1252
  columns:                    # custom: the caption table's headers, where they are not usual ones
    clip: null
    caption: null
    split: null
    start: null               # this may also name a column of [start, end] pairs
    end: null                 # this may also name a column of clip lengths, such as `duration`
    source: null              # the video that a clip was cut from
  times: null                 # custom: seconds, milliseconds, frames (with an fps column), a frame rate, or ignore
  text_files: null            # custom: `lines` if each line of a video's .txt is a caption, `whole` if the file is one
  source_pattern: null        # custom: a regular expression whose group is a file's source video, as '(.+)_\d+'
  split:                      # shares of the clips, where the captions give no split; a source video stays in one split
    validation: 0.1           # if the captions give only train and test, this share is taken from train
    test: 0.1
    seed: 0
  missing_clips: error        # error, or skip: leave out missing and undecodable clips and bad times, and list them
  shards: null                # the number of jobs among which each stage divides the videos; null takes about one for
                              # each 250 files or 2 GB, and at most 64. The layout msvd takes 8
  model: null                 # the model folder that writes results/<dataset>/captions.csv. With null, the experiment
                              # `pretrained` captions scenes, and clips that have your own captions keep those
  effort: null                # careful or quick, for those captions (see generate.effort below); null keeps the model's setting
  self_taught: false          # true writes careful captions for a sample of scenes, fine-tunes the model on them,
                              # and writes quick captions for the other scenes. Only for short captions from a local model
  scenes: false               # true divides the videos into scenes and captions those, instead of training on your captions
  speech: false               # true also transcribes the speech. It needs the extra `speech`
  search: false               # true: a run with no target also makes the index for `lstm-ls search`
  sources:                    # msvd: download sites, tried in this order if the folder `root` does not exist; null skips one
    huggingface: null
    utexas: null

datasets:
  msvd:
    layout: msvd
    root: data/msvd           # downloaded when absent
    sources:
      huggingface: https://huggingface.co/datasets/friedrichor/MSVD/resolve/9aa95a3039c106ee9e0969d82d7ce5a9efab1196
      utexas: https://www.cs.utexas.edu/users/ml/clamp/videoDescription
  mvad: {layout: mvad, root: data/mvad, shards: 64}
  lsmdc: {layout: lsmdc, root: data/lsmdc, shards: 64}
  msrvtt: {layout: msrvtt, root: data/msrvtt, shards: 32}
  demo: {layout: demo, root: data/demo}    # rendered when absent

# ---- Collections: how the data sets' `scenes`, `speech` and `search` work, and how reviews train the model ----

scenes:
  detector: adaptive          # PySceneDetect's adaptive or content; null finds no cuts, for clips that are cut already
  threshold: null             # lower finds more cuts and transitions; null is the detector's own: 3 for adaptive, 27 for content
  shortest: 0.6               # seconds; a shorter shot joins its neighbour
  longest: 30                 # seconds; a longer shot is divided into equal parts; null sets no limit

speech:
  model: openai/whisper-base  # a Hugging Face repository of Whisper, or a folder with a copy of one
  language: null              # a code, such as de; null detects it

search:                       # `init` adds `precision: int8` to `features`, which is faster. If you add that yourself
                              # to a project that has an index, the features are extracted again
  features: {backbone: siglip2, frames: 3} # a backbone of the family siglip, written as in an experiment

export:                       # saved options for `lstm-ls export`, so that you can repeat an export: docs/collections.md#export
  format: null                # vtt, srt, txt, csv, jsonl, otio or edl. If it is set, an export in another format ignores
                              # these options. Options that are saved for txt also apply to jsonl, and the reverse,
                              # if the export goes to the saved folder `to`
  to: null                    # a folder; null is results/<dataset>/export/<format>
  query: null                 # only the scenes that match this text well
  image: null                 # or that look like this picture
  top: null                   # the maximum number of scenes: the best matches, or without a search the first ones
  weak: false                 # true fills up `top` with scenes that do not match well
  video: []                   # only these videos, folders or patterns, below the video folder
  reviewed: null              # true takes only the scenes that a person has reviewed, and false only the others
  seconds: null               # as in 2-6. The formats txt and jsonl trim a longer scene, and the others leave it out
  skip: []                    # any of duplicates, static and text
  size: null                  # as in 832x480. This and the following settings apply to the clips of txt and jsonl
  fps: null                   # as in 16. A clip then has 4n+1 frames
  prefix: null                # goes before each caption, such as a trigger word
  keep_bars: false            # true does not remove black bars

review:
  ready: 20                   # quick captions have no candidates, so the review page writes those for this many upcoming scenes
  learn: true                 # true fine-tunes the model on the reviews; false uses the reviewed captions, and trains nothing
  adapter_rank: 16            # the size of a new LoRA adapter, if the model has none yet (see model.adapter_rank below)
  adapter_layers: 12
  generate:                   # for the fine-tuned model; null keeps the setting of the model that it started from
    {beam_size: null, max_words: null, length_penalty: null}
  train:                      # the settings for fine-tuning, which are merged over experiment_defaults.train
    {likelihood_weight: 1, listwise_weight: 0.3, ranking: logistic, listwise_from: 1, epochs: 2, learning_rate: 0.001,
     weight_decay: 0, clips_per_batch: 2, min_batches: 1}

# ---- Backbones: the networks that turn frames into features. A name that is not listed here is a timm model ----

backbone_defaults:
  family: timm                # timm, vgg19, c3d, siglip, dinov2, vlm, motion, or your own: my_module:load
  hub: null                   # a Hugging Face repository; a timm model knows its own
  revision: null              # the repository's commit; null takes the newest when it is first fetched
  url: null                   # a weight file to download, where there is no repository
  weights: null               # a local weight file (siglip, dinov2, vlm: a folder), used in place of `hub` and `url`
  frames: 6                   # uniformly sampled frames; for c3d, the maximum number of 16-frame clips
  precision: null             # mixed (float16 on a GPU, float32 on a CPU), float32, or int8 (8 bits on a CPU).
                              # null is int8 for a `judge`, and mixed otherwise.
                              # Unless this is float32, a language model uses bfloat16 on a CPU that supports it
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
  flow: null                  # an image backbone that reads optical flow for a second LSTM, as in S2VT
  unpaired: null              # a caption file whose captions are learnt without videos, through the text encoder
  partners: []                # the rest of the ensemble: experiments whose models also propose and score candidates for
                              # the reranker. They are trained with this experiment's seeds and subset
  judge: null                 # the backbone whose text encoder scores how well a candidate matches the video;
                              # null uses one from `features`
  motion_probe: false         # true learns which words depend on motion and order, and revises careful captions by them
  subset:                     # trains on part of the data, for learning curves. Training then uses no validation clips
    clips: null               # the maximum number of training clips
    captions: null            # the maximum number of captions for each of them; the first ones are kept
  pool:                       # mean pooling of a clip's frame features
    normalise: true           # scale each frame's vector to unit length before the mean
    order: false              # true also appends the mean of the clip's second half minus the mean of its first half
  vocabulary:
    min_count: 1              # rarer training words become the unknown word
  lists:                      # the ranked lists of sentences that the ranking loss (Eq. 11) learns from
    source: captions          # captions: each caption's nearest captions, as in the paper
                              # own: the warmed-up model's k candidates, ranked by agreement with the clip's captions
                              # judge: the untrained model's candidates, as its reranker ranks them. The first is learnt as
                              # the clip's caption, and none of your captions is read
    clips: null               # with the source judge, how many training clips get a list; null means all
    k: 4                      # sentences in a ranked list, from 2 to 64
    include_self: true        # true puts the caption itself first in its list, where it counts towards k
    same_clip: true           # true lets a list include the clip's other captions; false leaves those out,
                              # and any other sentence that has the same words as one of them
    order: binary             # binary (the paper's distance), tfidf, or consensus: TF-IDF distance to all the clip's captions
    seed: 0                   # breaks ties between sentences at equal distance
  model:
    decoder: lstm             # lstm (the paper's), mean_lstm, attention, s2vt, lstm_e, temporal, pretrained, or your own: my_module:Mine
    prompt: null              # the prompt of the decoder `pretrained`; null asks for one short sentence
    name: null                # another model for `pretrained` or `tuned`: a hub id or a transformers folder.
                              # For `pretrained`, it may also be a model of the `server` below
    revision: null            # that hub id's commit; null takes the newest when it is first fetched
    server: null              # an OpenAI-compatible endpoint that frames are sent to, such as http://127.0.0.1:11434/v1
    frame_size: null          # for the model in `name`: the maximum length of a frame's longer side; null is 512 pixels
    adapter_rank: null        # the rank of the LoRA adapter that fine-tunes the decoder `pretrained`; null trains nothing
    adapter_layers: null      # how many of its last layers are fine-tuned; null is all
    hidden_size: 1024         # also the width of the word and video embeddings
    dropout: 0.5
    noise: 0.0                # noise that is added to the video's features in training, as a multiple of their spread
    concepts: false           # true favours the words that the backbone's text encoder (siglip) matches with the video
    frames: 28                # the time steps in which attention, s2vt, temporal and your own decoders read a clip;
                              # also the number of frames that the model in `name` sees. The default model ignores it, and
                              # reads `backbones.smolvlm.frames` frames at a time, which `--prompt` raises to 4.
                              # Some experiments below set it only for the studies and experiments that start from them
    relevance_weight: 1.0     # the weight of lstm_e's relevance loss
    flow_weight: 0.4          # the flow network's share of each word's probability
  warm_up:                    # a first stage of training, with cross-entropy alone, from which `train` continues
    epochs: 0
    learning_rate: null       # null is that of `train`
  train:
    likelihood_weight: 1.0    # the weight of the cross-entropy loss; 0 gives Eq. 11 as printed
    listwise_weight: 0.1      # the weight of the ranking loss; 0 gives a plain likelihood captioner
    ranking: linear           # the ranking loss: linear (Eq. 10), logistic, hinge, or chance (expected risk: linear, on
                              # probabilities that are normalised over each list)
    margin: 1.0               # the margin of the hinge loss
    graded: false             # true scales a pair's margin (linear, logistic: its weight) by the gap between its scores
    per_word: false           # true ranks by energy (negative log probability) per word; the sum favours short sentences.
                              # It gave no clear gain
    listwise_from: 1          # the first epoch that uses the lists; a later start gave no clear gain
    neighbour_share: 0.0      # the share of the cross-entropy loss that goes to the list's other sentences, unranked
    epochs: 20                # the learning rate decays to 0 over these, on a cosine
    patience: 8               # stop after this many epochs without a better validation CIDEr; null never stops early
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
    effort: careful           # careful lets the reranker, if there is one, choose among candidates; quick does not use it
    beam_size: 5              # 1 is greedy
    max_words: null           # the longest allowed caption; null depends on the model: docs/captioning.md#the-word-limit
    length_penalty: 0.0       # captions are ranked by log probability / length ** this
  rank:                       # the reranker, which chooses the caption among the ensemble's candidates
    folds: null               # a number learns the reranker's weights by cross-validation, with this many folds.
                              # Each fold trains a further model
    weights: null             # without folds: fixed weights, by the names of the reranker features below
    samples: 0                # how many random sentences a language model adds to its greedy one; 0 uses beam search
    views: 1                  # how many moments of a clip the decoder `pretrained` captions separately; an odd number
    shortlist: 8              # how many of the best candidates the text encoder scores; its time grows with them
    # The reranker features, where `folds` is set. Those that an experiment cannot compute are left out.
    #   energy      the candidate's negative log probability under this experiment's model
    #   partners    the same, summed over the rest of the ensemble
    #   length      its number of words
    #   candidates  its n-gram agreement with the samples, or with the beam weighted by its probabilities
    #   verb        1 if it has a verb such as "is running", and else 0. It is always 0 for a fine-tuned model or a `prompt`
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
  pretrained:                 # the pretrained video-language model, with no training
    <<: &vlm
      {features: [smolvlm], judge: {backbone: siglip2, frames: 3}, flow: null, unpaired: null, partners: [],
       pool: {normalise: false}}
    model: {decoder: pretrained, frames: 4}
    train: {init_from: null}
    generate: {beam_size: 1}
    rank: &careful
      {folds: null, views: 3, samples: 6, shortlist: 6,
       weights: {energy: -1, length: -0.6, candidates: 22, verb: 5, text: 100}}
  self_taught:                # that model, fine-tuned on its own careful captions instead of yours
    <<: *vlm
    model: {decoder: pretrained, frames: 4, adapter_rank: 16}
    lists: {source: judge, clips: 100, k: 8}
    train:
      {likelihood_weight: 1, listwise_weight: 0, neighbour_share: 0, epochs: 2, learning_rate: 0.0005, weight_decay: 0,
       clips_per_batch: 2, min_batches: 1, init_from: null}
    generate: {effort: quick, beam_size: 1}
    rank: *careful
  tuned:                      # that model, fine-tuned on your captions with cross-entropy and a ranking loss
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
  base: null                  # the experiment that each row changes; null is the selected one. The built-in studies
                              # use siglip2 instead if the selected one is no LSTM, or is or extends `best`,
                              # which has no listwise loss
  features: null              # a list that replaces the base experiment's features
  seeds: [0, 1, 2]            # null uses the base experiment's seeds
  folds: null                 # a number: cross-validate on the training and validation clips, and use no test clips
  # Each row, by its name, holds what differs from the base, or from the experiment that the row `extends`.
  # A row with `only: NAME` uses just that backbone. It is skipped unless the experiment has NAME and another backbone.
  rows: {}
  skip: []                    # rows to leave out
  control: null               # the row that the others are compared with; null is the first
  published: {}               # the paper's scores for each row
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
  learning_curve:             # the report draws one curve through the rows whose names differ only after the last comma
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
