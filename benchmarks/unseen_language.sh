#!/usr/bin/env bash
# The figures of docs/results.md for a language that is unseen in training.
#
#   benchmarks/unseen_language.sh DATA RUNS STAGE...
#
# DATA holds tatoeba/, ted/ and flores/. Stages, in order: reader read writer write monolingual ceiling
set -euo pipefail
data=$1
runs=$2
tatoeba=$data/tatoeba
swedish=$tatoeba/swe-eng/train.swe
aligned_flags=(--data "$tatoeba" --embedder aligned --vectors sentence-transformers/LaBSE --data_licence "CC BY 2.0 FR")
constant_noise_flag=--no_fade_noise # as the published figures were measured

score_word_by_word() { # VECTORS DIRECTORY SRC TGT
    echo -n "$3-$4 word by word: "
    hf-xlnmt replace "$tatoeba/$2/test.$3" --vectors "$1" --source_lang "$3" --target_lang "$4" --limit 5000 |
        sacrebleu "$tatoeba/$2/test.$4" --score-only
}

run_reader() { # on Tatoeba's short sentences and TED's long ones, which are detokenized first
    for file in {deu,nld}-eng/train.eng deu-eng/train.deu nld-eng/train.nld; do
        mkdir -p "$runs/ted/${file%/*}"
        python -c 'import sys; from hf_xlnmt.modeling.text.detokenization import detokenize
sys.stdout.writelines(detokenize(line[:-1], "") + "\n" for line in sys.stdin)' < "$data/ted/$file" > "$runs/ted/$file"
    done
    hf-xlnmt train --data "$tatoeba"/{dan,nob,deu,nld}-eng "$runs/ted" --pairs {dan,nob,deu,nld}-eng --max_minutes 25 \
        --embedder aligned --hints --vectors sentence-transformers/LaBSE --max_vectors 15000 --output_dir "$runs/reader" \
        --data_licence "CC BY 2.0 FR; CC BY-NC-ND 4.0"
}

run_read() {
    hf-xlnmt add-language "$runs/reader" --lang swe --text "$swedish" --output_dir "$runs/reader-swe"
    hf-xlnmt evaluate "$runs/reader-swe" --data "$tatoeba" --pairs swe-eng dan-eng
    hf-xlnmt evaluate "$runs/reader-swe" --data "$data/flores" --pairs swe-eng dan-eng
    cat "$swedish" "$tatoeba/swe-eng/test.swe" "$data/flores/test.swe" > "$runs/text.swe" # with the text to translate
    hf-xlnmt add-language "$runs/reader" --lang swe --text "$runs/text.swe" --output_dir "$runs/reader-all"
    for corpus in "$tatoeba" "$data/flores"; do hf-xlnmt evaluate "$runs/reader-all" --data "$corpus" --pairs swe-eng; done
    for lang in hun heb; do # the only available text is the text to translate
        cat "$tatoeba/$lang-eng"/{dev,test}."$lang" > "$runs/text.$lang"
        hf-xlnmt add-language "$runs/reader" --lang "$lang" --text "$runs/text.$lang" --output_dir "$runs/reader-$lang"
        hf-xlnmt evaluate "$runs/reader-$lang" --data "$tatoeba" --pairs "$lang-eng"
    done
}

run_writer() {
    hf-xlnmt train "${aligned_flags[@]}" --pairs eng-dan eng-nob eng-deu eng-nld --max_steps 800 --eval_steps 800 $constant_noise_flag \
        --output_dir "$runs/writer"
}

run_write() {
    hf-xlnmt add-language "$runs/writer" --lang swe --text "$swedish" --output_dir "$runs/writer-swe"
    hf-xlnmt evaluate "$runs/writer-swe" --data "$tatoeba" --pairs eng-swe
    hf-xlnmt vectors export "$runs/writer-swe" --output_dir "$runs/writer-vectors"
    score_word_by_word "$runs/writer-vectors" swe-eng eng swe
    hf-xlnmt translate "$runs/writer-swe" "$tatoeba/swe-eng/test.eng" --src_lang eng --tgt_lang swe |
        python "$(dirname "$0")/output_checks.py" words "$swedish"
}

run_monolingual() {
    hf-xlnmt back-translate "$runs/reader-swe" --text "$swedish" --lang swe --num_beams 1 --output_dir "$runs/pairs"
    hf-xlnmt train --data "$runs/pairs" --init_from "$runs/writer-swe" --max_steps 400 --eval_steps 400 $constant_noise_flag \
        --output_dir "$runs/writer-monolingual"
    hf-xlnmt evaluate "$runs/writer-monolingual" --data "$tatoeba" --pairs eng-swe
}

run_ceiling() { # as many steps as the writer and its further training together, and likewise without word alignments
    hf-xlnmt train --data "$tatoeba" --pairs eng-swe --max_steps 1200 --eval_steps 400 --hints=false $constant_noise_flag \
        --output_dir "$runs/ceiling"
}

for stage in "${@:3}"; do "run_$stage"; done
