"""The config.yaml that `lstm-ls init` writes for each kind of project."""

TRAINING = """\
# This file holds only the settings that differ from the defaults. `lstm-ls run --defaults` lists them all.
# To train a model and score it, run `lstm-ls run` in this folder.

# `tuned` fine-tunes a pretrained English model. `best` trains a quicker LSTM, for any language.
experiment: {experiment}

datasets:
  custom:
    videos: {videos}
    captions: {captions}{subtitles}
    missing_clips: error      # skip leaves out clips with invalid times or no readable video, and lists them
    search: true              # also build the index for `lstm-ls search`
    # columns: {{clip: File, caption: Description}}    # set this if the column names are not recognised
    # encoding: cp1252        # set this if the captions are not in UTF-8

score:
  meteor: {meteor}                # the METEOR score needs Java

search:
  features: {{precision: int8}} # careful captions use int8 too, so both share one pass over the frames

{model}"""
MODEL_HINT = """\
# To change a setting of the model:
# experiments:
#   tuned:
#     generate: {max_words: 60}
"""
FEATURES = """\
# This file holds only the settings that differ from the defaults. `lstm-ls run --defaults` lists them all.
# To train a model and score it, run `lstm-ls run` in this folder.

experiment: imported

datasets:
  custom:
    videos: {videos}    # used only for the pictures in the report
    captions: {captions}
    missing_clips: error      # skip leaves out clips with invalid times or no features, and lists them
    # columns: {{clip: File, caption: Description}}    # set this if the column names are not recognised
    # encoding: cp1252        # set this if the captions are not in UTF-8

score:
  meteor: {meteor}                # the METEOR score needs Java

experiments:
  imported:                   # the paper's method, with a model that is small enough for a CPU
    extends: siglip2
    features: [{{file: {features}}}]
"""
COLLECTION = """\
# This file holds only the settings that differ from the defaults. `lstm-ls run --defaults` lists them all.
# To caption the videos and build the search index, run `lstm-ls run` in this folder.

datasets:
  custom:
    videos: {videos}{settings}
    scenes: true              # split each video into scenes, and caption each scene
    search: true              # build the index for `lstm-ls search`
    speech: false             # true also transcribes speech; install lstm-ls with its `speech` extra first

search:
  features: {{precision: int8}} # careful captions use int8 too, so both share one pass over the frames

scenes:
  detector: adaptive          # how cuts are found; use null if each video is a single clip already
  longest: 30                 # a scene that is longer than this many seconds is split
"""
EFFORT_HINT = """
    effort: null              # careful (the default) chooses among several captions; quick writes only one"""
SELF_TAUGHT_HINT = """
    self_taught: false        # true captions 100 scenes carefully, fine-tunes the model on those captions,
                              # and then captions the other scenes quickly"""
