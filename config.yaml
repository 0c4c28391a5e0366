# Settings of the workflow. docs/reference/workflow.md explains every key.
# Override any of them here, or with `snakemake --config key=value`.

# quick, full or paper. By default, `snakemake` takes full, which is the whole paper, and `make` quick.
preset: null
# The directory under results/. By default, the preset's name.
run: null
# A local OBO file that replaces the release.
ontology: null

methods: [spherical, diagonal, rank1, rank2, rank3, rank4, rank4-margin]
dim: 10
# Of gGN. By default, the recipe's own.
epochs: null
learning_rate: null
# Trains the paper's models by its own, slow recipe too, as in {cc: 3, mf: 1, bp: 1}.
# By default, the preset's, which trains more graphs if there is a GPU.
paper_seeds: null
# auto gives a GPU only to the jobs that are estimated to finish sooner on it.
device: auto
# Of one gGN job. Among many jobs, one on each core is quickest.
threads: 1

baselines:
  [lin, resnik, aic, wang, gogo, grarep, arope, svd-anc, svd-des, deepwalk, line, node2vec, verse,
   onto2vec, anc2vec, neigh2vec, graph2gauss]
# Multiplies every baseline's walks, samples or epochs.
budget_scale: 1
# Changes single settings, as in {node2vec: {q: 0.5}}.
baseline_settings: {}
# Your own methods, as in {mine: {cc: vectors.txt, cc+held0: trained_without_some_parents.txt}}.
# A file with options: {mine: {cc: {path: entities.npy, ids: entity_to_id.tsv, geometry: lorentz}}}.
embeddings: {}
# How to compare their vectors, as in {mine: poincare}.
geometry: {}
# Your own ranked candidates, as in {theirs: {cc+later: ranked.tsv}}.
rankings: {}
# Other methods than a task's usual ones, as in {held_out: [lin, deepwalk, rank2]}.
task_methods: null

# The geometries that are compared with rank 4, with as many parameters.
equal_size: [poincare, order, box]

# Of the target prediction. GO's later release is bundled (2026-01-23), a date, or a local file.
later_release: null
later_ontology: null
prediction_seeds: 1
# Such as sentence-transformers/all-MiniLM-L6-v2. It needs a download.
sentence_encoder: null
# Of the target taxonomies, such as Xenova/all-MiniLM-L6-v2. It needs a download.
suggest_encoder: null

# A directory with your own copies of any of `downloads.files`, under the same names.
data: null
# Of the target graph2gauss. Add cora and pubmed for the whole poster. The first gets the analyses.
citation_graphs: [cora_ml, citeseer, dblp]
citation_seeds: 3

downloads:
  attempts: 3
  archive: https://release.geneontology.org/{release}/ontology/go.obo
  releases:
    # The paper's release, which the archive does not have.
    "2020-10-06":
      checksum: git-blob:1e0b45080ea9d64a8bc527b8f53c57e6abd981fa
      urls:
        - https://raw.githubusercontent.com/blindcosmos/ggn/a10ecae495ba87b9f6adce08feeb435f85527c74/data/go.obo
        - https://raw.githubusercontent.com/sinc-lab/anc2vec/58aaa908a7155c3843813ca77dde5c8877244a70/anc2vec/data/go.obo
  files:
    hpo/hp-2025-01-16.obo:
      urls:
        - http://purl.obolibrary.org/obo/hp/releases/2025-01-16/hp.obo
    hpo/phenotype-2025-01-16.hpoa:
      urls:
        - https://github.com/obophenotype/human-phenotype-ontology/releases/download/v2025-01-16/phenotype.hpoa
    hpo/genes_to_phenotype-2025-01-16.txt:
      urls:
        - https://github.com/obophenotype/human-phenotype-ontology/releases/download/v2025-01-16/genes_to_phenotype.txt
    phenobrain/Public_Test_set.json:
      checksum: git-blob:026f7db50d06b5db2db9ca09f1cad660e10d86ba
      urls:
        - https://raw.githubusercontent.com/xiaohaomao/timgroup_disease_diagnosis/f3a2c255ded96faa2caaa3737ff8ced0c0a8d2b8/Public_Test_set.json
    phenobrain/hpo_slice_dict.json:
      checksum: git-blob:79bc353d7e389efa367b578735d581e459d918bc
      urls:
        - https://raw.githubusercontent.com/xiaohaomao/timgroup_disease_diagnosis/f3a2c255ded96faa2caaa3737ff8ced0c0a8d2b8/codes/core/data/preprocess/knowledge/HPO/hpo_slice_dict.json
    phenobrain/dis2hpo_reduce.json:
      checksum: git-blob:75bf7d3849468f94687d584227e65d9f2e960f98
      urls:
        - https://raw.githubusercontent.com/xiaohaomao/timgroup_disease_diagnosis/f3a2c255ded96faa2caaa3737ff8ced0c0a8d2b8/codes/core/data/preprocess/knowledge/HPO/dis2hpo_reduce.json
    phenobrain/rd_dict.json:
      checksum: git-blob:36ea6802405f94d8aa89468009a53a89c4bc5faf
      urls:
        - https://raw.githubusercontent.com/xiaohaomao/timgroup_disease_diagnosis/782a3e9d33f4460be37ab6ccd13957c92c895677/codes/core/data/preprocess/knowledge/disease-mix/rd_dict.json
    wordnet/WNdb-3.0.tar.gz:
      checksum: sha256:658b1ba191f5f98c2e9bae3e25c186013158f30ef779f191d2a44e5d25046dc8
      urls:
        - https://wordnetcode.princeton.edu/3.0/WNdb-3.0.tar.gz
    kgsim/PPI_SC3.csv:
      checksum: git-blob:01ecf0bd0f121050aa558ed7c36798eba52ce32a
      urls:
        - https://raw.githubusercontent.com/liseda-lab/kgsim-benchmark/3d816e5df6ed96a76a8f828141d9ae808cb49f1e/Data%20Sets/PPI_SC3.csv
    kgsim/MF_SC3.csv:
      checksum: git-blob:894e7e479a48cd417f2b3ece07b33875a3a354f4
      urls:
        - https://raw.githubusercontent.com/liseda-lab/kgsim-benchmark/3d816e5df6ed96a76a8f828141d9ae808cb49f1e/Data%20Sets/MF_SC3.csv
    kgsim/goa_yeast.gaf.gz:
      checksum: git-blob:baa7f2a4fc29564df8794993c589bc9d24c454dd
      urls:
        - https://raw.githubusercontent.com/liseda-lab/kgsim-benchmark/3d816e5df6ed96a76a8f828141d9ae808cb49f1e/GO/goa_yeast.gaf.gz
    kgsim/PPI_HS3.csv:
      checksum: git-blob:b920758eb101b49c4b7394f99e951e33eafe75f9
      urls:
        - https://raw.githubusercontent.com/liseda-lab/kgsim-benchmark/3d816e5df6ed96a76a8f828141d9ae808cb49f1e/Data%20Sets/PPI_HS3.csv
    kgsim/MF_HS3.csv:
      checksum: git-blob:95ea773572365e3773a63089ec3dd6f8bb38acc7
      urls:
        - https://raw.githubusercontent.com/liseda-lab/kgsim-benchmark/3d816e5df6ed96a76a8f828141d9ae808cb49f1e/Data%20Sets/MF_HS3.csv
    kgsim/goa_human.gaf.gz:
      checksum: git-blob:b4b3b703ebc0ba93e2cfa097098b4e3015be7c4a
      urls:
        - https://raw.githubusercontent.com/liseda-lab/kgsim-benchmark/3d816e5df6ed96a76a8f828141d9ae808cb49f1e/GO/goa_human.gaf.gz
    genesets/1000_selected_go_contaminated.csv:
      checksum: git-blob:dad7a153b51d7d8e896491d9f1158c83d8d8c34f
      urls:
        - https://raw.githubusercontent.com/idekerlab/llm_evaluation_for_gene_set_interpretation/fa7c98705c68a14e5bb236c511f682fed1e58f99/data/GO_term_analysis/1000_selected_go_contaminated.csv
    # Has no public address: see CONTRIBUTING.md.
    go/human-2026-03.tsv.gz: {}
    taxonomies/mesh/mesh.terms:
      checksum: git-blob:3b83e43897877c0693c34101fff5f66194fcef29
      urls:
        - https://raw.githubusercontent.com/wullli/foodtaxo/5331b1505108b65f0cde0afdeafb33d2ef6e795e/data/mesh/mesh.terms
    taxonomies/mesh/mesh.desc:
      checksum: git-blob:772407286600ff436a1554f5c721162a05f3db96
      urls:
        - https://raw.githubusercontent.com/wullli/foodtaxo/5331b1505108b65f0cde0afdeafb33d2ef6e795e/data/mesh/mesh.desc
    taxonomies/mesh/mesh.taxo:
      checksum: git-blob:ffe8dde917390f9125fccafa7bd3aabfbae1fa4a
      urls:
        - https://raw.githubusercontent.com/wullli/foodtaxo/5331b1505108b65f0cde0afdeafb33d2ef6e795e/data/mesh/mesh.taxo
    taxonomies/mesh/mesh.terms.validation:
      checksum: git-blob:941b51257424c6002743784cf1f0fb1631822ab4
      urls:
        - https://raw.githubusercontent.com/wullli/foodtaxo/5331b1505108b65f0cde0afdeafb33d2ef6e795e/data/mesh/mesh.terms.validation
    taxonomies/mesh/mesh.terms.test:
      checksum: git-blob:0a5b04d9b111827cf62765e9d6d4959b5027e746
      urls:
        - https://raw.githubusercontent.com/wullli/foodtaxo/5331b1505108b65f0cde0afdeafb33d2ef6e795e/data/mesh/mesh.terms.test
    taxonomies/mesh/tacoprompt.triplets:
      checksum: git-blob:3705a52eda0e6a630c2b11ee79a8f27b6f058398
      urls:
        - https://raw.githubusercontent.com/wullli/foodtaxo/5331b1505108b65f0cde0afdeafb33d2ef6e795e/output/mesh/tacoprompt/predictions.triplets
    taxonomies/mesh/temp.triplets:
      checksum: git-blob:8c5fe841a25787bc6e42152441d919fe49df36a2
      urls:
        - https://raw.githubusercontent.com/wullli/foodtaxo/5331b1505108b65f0cde0afdeafb33d2ef6e795e/output/mesh/temp/predictions.triplets
    taxonomies/mesh/qen.triplets:
      checksum: git-blob:9163e6a55d6bb4b55ec3993e5d69ac4a95004caa
      urls:
        - https://raw.githubusercontent.com/wullli/foodtaxo/5331b1505108b65f0cde0afdeafb33d2ef6e795e/output/mesh/qen/predictions.triplets
    taxonomies/semeval_food/semeval_food.terms:
      checksum: git-blob:6d5844fc6f6631a6b54d2c0deda4099d9a6e844d
      urls:
        - https://raw.githubusercontent.com/wullli/foodtaxo/5331b1505108b65f0cde0afdeafb33d2ef6e795e/data/semeval_food/semeval_food.terms
    taxonomies/semeval_food/semeval_food.desc:
      checksum: git-blob:f854c9229d57207d8117db82aa0beae13b0503cc
      urls:
        - https://raw.githubusercontent.com/wullli/foodtaxo/5331b1505108b65f0cde0afdeafb33d2ef6e795e/data/semeval_food/semeval_food.desc
    taxonomies/semeval_food/semeval_food.taxo:
      checksum: git-blob:6b8d056f474034952973521bf8c2ee8f91dcec9c
      urls:
        - https://raw.githubusercontent.com/wullli/foodtaxo/5331b1505108b65f0cde0afdeafb33d2ef6e795e/data/semeval_food/semeval_food.taxo
    taxonomies/semeval_food/semeval_food.terms.validation:
      checksum: git-blob:e8c31083837116bae44027e6c2fc87d92f676f6d
      urls:
        - https://raw.githubusercontent.com/wullli/foodtaxo/5331b1505108b65f0cde0afdeafb33d2ef6e795e/data/semeval_food/semeval_food.terms.validation
    taxonomies/semeval_food/semeval_food.terms.test:
      checksum: git-blob:94952cfecbda1787ed77c1b5bd9805b78419584c
      urls:
        - https://raw.githubusercontent.com/wullli/foodtaxo/5331b1505108b65f0cde0afdeafb33d2ef6e795e/data/semeval_food/semeval_food.terms.test
    taxonomies/semeval_food/tacoprompt.triplets:
      checksum: git-blob:c8e621541c6e19450fa5f0637ffe12f652c0b571
      urls:
        - https://raw.githubusercontent.com/wullli/foodtaxo/5331b1505108b65f0cde0afdeafb33d2ef6e795e/output/semeval_food/tacoprompt/predictions.triplets
    taxonomies/semeval_food/temp.triplets:
      checksum: git-blob:a84a95f84530f9bacc1c2c3ff5b6f02802b28b16
      urls:
        - https://raw.githubusercontent.com/wullli/foodtaxo/5331b1505108b65f0cde0afdeafb33d2ef6e795e/output/semeval_food/temp/predictions.triplets
    taxonomies/semeval_food/qen.triplets:
      checksum: git-blob:9537709e6d2d39f97dc6913ff01d113a0e4e698a
      urls:
        - https://raw.githubusercontent.com/wullli/foodtaxo/5331b1505108b65f0cde0afdeafb33d2ef6e795e/output/semeval_food/qen/predictions.triplets
    citation/cora_ml.npz:
      checksum: git-blob:2df67d57d5c34554a689f8addde7fc3bdf37a415
      urls:
        - https://raw.githubusercontent.com/abojchevski/graph2gauss/240248289d38c22ba28ea8e56b7d6873e291499b/data/cora_ml.npz
    citation/cora.npz:
      checksum: git-blob:7dfe6828aec9c9a337ce1bb8efe088e5870e0666
      urls:
        - https://raw.githubusercontent.com/abojchevski/graph2gauss/240248289d38c22ba28ea8e56b7d6873e291499b/data/cora.npz
    citation/citeseer.npz:
      checksum: git-blob:b611f48626e7f40fcc81a36b4f022979ea998b38
      urls:
        - https://raw.githubusercontent.com/abojchevski/graph2gauss/240248289d38c22ba28ea8e56b7d6873e291499b/data/citeseer.npz
    citation/dblp.npz:
      checksum: git-blob:3e179a9ebf2968d9ad67544c8978bf4759e489d8
      urls:
        - https://raw.githubusercontent.com/abojchevski/graph2gauss/240248289d38c22ba28ea8e56b7d6873e291499b/data/dblp.npz
    citation/pubmed.npz:
      checksum: git-blob:0735ab74ee845ee26da2db763294d42646058534
      urls:
        - https://raw.githubusercontent.com/abojchevski/graph2gauss/240248289d38c22ba28ea8e56b7d6873e291499b/data/pubmed.npz

# A preset only sets ordinary keys. The same key at the top level wins.
presets:
  quick:
    release: bundled
    graphs: [cc]
    seeds: 1
    recipe: fast
    budget: quick
    sweep_dims: [10, 30, 50]
    ablation_methods: [spherical, diagonal, rank4]
    side_seeds: 1
  full:
    release: "2020-10-06"
    graphs: [bp, cc, mf]
    seeds: 3
    recipe: fast
    budget: full
    sweep_dims: [10, 20, 30, 40, 50]
    ablation_methods: [spherical, diagonal, rank4]
    side_seeds: {bp: 1, cc: 3, mf: 1}
    paper_seeds: {cc: 1}
    paper_seeds_with_gpu: {bp: 1, cc: 1, mf: 1}
    # The target prediction has Graph2Gauss on the same hidden edges.
    task_methods: {held_out: [wang, rank4, rank4-margin]}
    prediction_graphs: [hpo, wordnet]
  paper:
    release: "2020-10-06"
    graphs: [bp, cc, mf]
    seeds: 3
    recipe: paper
    budget: paper
    sweep_dims: [10, 20, 30, 40, 50]
    ablation_methods: [spherical, diagonal, rank1, rank2, rank3, rank4]
    side_seeds: 3
    prediction_graphs: [hpo, wordnet]
