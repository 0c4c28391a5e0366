# What GOSemSim knows and answers for human genes, as tables in the folder that is named.
suppressMessages({library(GOSemSim); library(GO.db); library(org.Hs.eg.db)})
folder <- commandArgs(TRUE)[1]
save <- function(table, ...) {
  write.table(table, file.path(folder, paste0(..., ".tsv")), sep = "\t", quote = FALSE, row.names = FALSE)
}
long <- function(square) as.data.frame(as.table(square), responseName = "score")

cat("GOSemSim", format(packageVersion("GOSemSim")), "with GO", GO_dbInfo()[3, 2], "\n")
for (namespace in c("BP", "CC", "MF")) {
  set.seed(0)
  known <- suppressMessages(godata("org.Hs.eg.db", ont = namespace))
  save(setNames(toTable(get(paste0("GO", namespace, "PARENTS"))), c("child", "parent", "relation")), namespace, "-edges")
  save(known@geneAnno, namespace, "-annotations")
  save(data.frame(term = names(known@IC), content = known@IC), namespace, "-content")
  terms <- sample(unique(known@geneAnno$GO), 60)
  genes <- sample(unique(known@geneAnno$ENTREZID), 60)
  for (measure in c("Wang", "Lin")) {
    save(long(mgoSim(terms, terms, known, measure, combine = NULL)), namespace, "-terms-", measure)
    save(long(mgeneSim(genes, known, measure, drop = NULL, verbose = FALSE)), namespace, "-genes-", measure)
  }
}
