# Redraws demo.svg from a run of the demo:  ./run plot
set terminal svg size 820,300 font "sans-serif,13" background "white"
set output "docs/images/demo.svg"
set datafile separator ","
set datafile columnheaders
set border 3
set tics nomirror out
set key outside top center horizontal reverse Left
set xlabel "seconds"
set ylabel "MiB"
set autoscale xfix
set yrange [0:2150]
set ytics 512
plot "build/demo.csv" using "time":"used_mib" with filledcurves x1 lc rgb "#a9d7f2" title "need", \
    "" using "time":"floor_mib" with lines dt 2 lw 1.5 lc rgb "#009e73" title "floor", \
    "" using "time":"size_mib" with lines lw 2.5 lc rgb "#0072b2" title "size"
