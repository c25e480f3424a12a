selected = Inputs(launch, "publish")


rule publish:
    """Put the selected experiment's scores, config and best seed under results/, and add to its history/."""
    input:
        selected.changes,  # to the selection, or damage to these outputs
        scores=selected.step("score").scores,
        clip_scores=selected.step("score").clip_scores,
        clips=selected.step("score/split").clips,
        captions=selected.step("score/catalog").captions,
        histories=selected.steps("score/train").history,
        seed_models=selected.steps("score/generate/train").model_folder,
        seed_predictions=selected.steps("score/generate").predictions,
        backbones=selected.steps(
            "score/generate/extract/weights", "score/generate/base_model", "score/generate/text_encoder"
        ).spec,
        reranker=selected.step("score/generate/rank").reranker,
        probe=selected.step("score/generate/motion_probe").probe,
        reranker_folds=selected.steps("score/generate/rank/train/split").summary,
    output:
        metrics=update("results/{dataset}/metrics.json"),
        predictions=update("results/{dataset}/predictions.json"),
        clip_table=update("results/{dataset}/clips.csv"),
        saved_config=update("results/{dataset}/config.yaml"),
        model_folder=update(directory("results/{dataset}/model")),
    log: "work/{dataset}/selected/experiment.log"
    localrule: True
    params: files=named_files
    conda: environment
    shell: call("publish.publish")


use rule publish as publish_run with:
    output:
        metrics=update("results/{dataset}/runs/{experiment}/metrics.json"),
        predictions=update("results/{dataset}/runs/{experiment}/predictions.json"),
        clip_table=update("results/{dataset}/runs/{experiment}/clips.csv"),
        saved_config=update("results/{dataset}/runs/{experiment}/config.yaml"),
        model_folder=update(directory("results/{dataset}/runs/{experiment}/model")),
    log: "work/{dataset}/selected/runs/{experiment}.log"
