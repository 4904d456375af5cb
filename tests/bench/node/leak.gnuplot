# Available memory under the same leak, lined up where each run first falls under 200 MiB.
set terminal svg size 760,360 font "sans,13" background "white"
set output "leak.svg"
set xlabel "Seconds since MemAvailable fell under 200 MiB"
set ylabel "MemAvailable (MiB)"
set title "A pod leaks 20 MiB/s on a 1 GiB node"
set xrange [-5:25]
set yrange [0:*]
set grid
set key at 17,440 reverse Left
lined_up(guard) = sprintf("< awk 'NR == FNR {if (!zero && $2 < 204800) zero = $1; next} FNR %% 4 == 0 {print $1 - zero, $2 / 1024}' %s-20-1.log %s-20-1.log", guard, guard)
plot lined_up("kubelet") with lines lw 2 lc "#D55E00" title "kubelet alone", \
     lined_up("earlyoom") with lines lw 2 lc "#999999" title "earlyoom", \
     lined_up("barostat") with lines lw 2 lc "#0072B2" title "barostat", \
     50 with lines dt 2 lc "black" title "50 MiB"
