// Written by tools/coefficients. A vector's components sum to the constant.

const vec2 LOG_TWO_PI_32 = vec2(1.837877, 3.1268353e-08);
const vec2 DIGAMMA_ROOT_32 = vec2(0.46163213, 1.243815e-08);
const vec2 DIGAMMA_NEGATIVE_ROOT_32 = vec2(-0.50408304, 2.9111948e-08);
// The error of Stirling's formula is P(1 / x^2) / x from 8 on. Lowest power first.
const float STIRLING_32[] = {
    0.083333336, -0.0027783953, 0.0008167049};
// B(2k) / (2k)!, from k = 1 on.
const float BERNOULLI_32[] = {
    0.083333336, -0.0013888889, 3.3068784e-05, -8.267196e-07, 2.0876756e-08};

// The error of Stirling's formula = P((x - 3) / (x + 3)) / (x + 3), for x from 1 to 8.
float stirling_series(const float t) {
  return fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, 0.23155509,
    -0.20135775), 0.04507312), -0.07371239), 0.12573464), -0.12807924), 0.12968871), -0.13806136), 0.14618829),
    -0.15330692), 0.15933366), -0.16373868), 0.16606756);
}

// sin(pi x) / pi = x + x^3 P(x^2), for x from 0 to 0.5.
float sin_pi_series(const float t) {
  return fma(t, fma(t, fma(t, 0.024748795, -0.19045971), 0.8117184), -1.6449335);
}

// log gamma(1 + x) = x (x - 1) P(x - 1/2), for x from 0 to 1.
float log_gamma_series(const float t) {
  return fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, -0.0015235683, 0.0025398345),
    -0.0031185367), 0.0052737463), -0.009435692), 0.016817866), -0.031308085), 0.06291038), -0.1459599),
    0.48312896);
}

// digamma(1 + x) = (x - DIGAMMA_ROOT) P(x - 1/2), for x from 0 to 1.
float digamma_series(const float t) {
  return fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, 0.010019378, -0.016361883),
    0.017714819), -0.025793545), 0.040702336), -0.062054716), 0.09500053), -0.14839895), 0.24054185), -0.4236275),
    0.9510559);
}

// digamma(x) = (x - DIGAMMA_NEGATIVE_ROOT) P(x + 1/2), for x from -0.625 to -0.375.
float negative_digamma_series(const float t) {
  return fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, 2453.0784, -9.72049), 505.3148), -2.1344423),
    128.1502), -0.66787803), 32.23743), -0.5460245), 8.937032);
}

// digamma(1 / x) = -log(x) - x / 2 - x^2 P(x^2), for x from 0 to 0.125.
float far_digamma_series(const float t) {
  return fma(t, -0.008246334, 0.083332896);
}

// (x - 1) zeta(x) = 1/2 + x P(x), for x from -0.5 to 1.
float zeta_series(const float t) {
  return fma(t, fma(t, fma(t, fma(t, fma(t, -2.621224e-06, 0.00012276306), -0.000905096), -0.0023932066),
    0.08423962), 0.41893855);
}

#ifdef FLOAT64
const dvec2 LOG_TWO_PI_64 = dvec2(1.8378770664093456lf, -7.756588316134483e-17lf);
const dvec2 DIGAMMA_ROOT_64 = dvec2(0.46163214496836236lf, -1.5522348162858677e-17lf);
const dvec2 DIGAMMA_NEGATIVE_ROOT_64 = dvec2(-0.5040830082644554lf, -8.15428206243813e-18lf);
// The error of Stirling's formula is P(1 / x^2) / x from 8 on. Lowest power first.
const double STIRLING_64[] = {
    0.08333333333333333lf, -0.002777777777766168lf, 0.0007936507855928756lf, -0.0005952356510153634lf,
    0.0008413690119500575lf, -0.0018851523526817488lf, 0.004962069366874353lf};
// B(2k) / (2k)!, from k = 1 on.
const double BERNOULLI_64[] = {
    0.08333333333333333lf, -0.001388888888888889lf, 3.306878306878307e-05lf, -8.267195767195768e-07lf,
    2.08767569878681e-08lf, -5.284190138687493e-10lf, 1.3382536530684679e-11lf, -3.3896802963225827e-13lf,
    8.586062056277845e-15lf, -2.174868698558062e-16lf, 5.5090028283602295e-18lf};

// The error of Stirling's formula = P((x - 3) / (x + 3)) / (x + 3), for x from 1 to 8.
double stirling_series(const double t) {
  return fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t,
    fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, 0.42578878421554345lf,
    -0.22753740353838128lf), -0.36965044288722543lf), 0.09001395923331272lf), 0.2910600257358468lf),
    -0.1237107149601304lf), -0.015275190554617695lf), -0.04756107559629785lf), 0.08494417576859246lf),
    -0.07426075083722182lf), 0.07183101054404359lf), -0.0776252001772404lf), 0.08231893317868114lf),
    -0.08649037933083638lf), 0.09125549933826448lf), -0.09655977652276601lf), 0.10235468329814561lf),
    -0.10867364875001534lf), 0.11552082016707291lf), -0.1228521169779143lf), 0.13055677915129718lf),
    -0.1384306633742221lf), 0.1461552324013748lf), -0.1532959375305304lf), 0.1593341167041983lf),
    -0.16373877439714232lf), 0.16606755410999002lf);
}

// sin(pi x) / pi = x + x^3 P(x^2), for x from 0 to 0.5.
double sin_pi_series(const double t) {
  return fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, 2.452204807478405e-07lf, -6.972303759735198e-06lf),
    0.00014842793091819268lf), -0.002346080916170128lf), 0.026147847808250628lf), -0.19075182412169173lf),
    0.8117424252833465lf), -1.6449340668482264lf);
}

// log gamma(1 + x) = x (x - 1) P(x - 1/2), for x from 0 to 1.
double log_gamma_series(const double t) {
  return fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t,
    fma(t, fma(t, fma(t, fma(t, fma(t, 1.0963268512315896e-05lf, -1.8524590107287956e-05lf),
    1.4711242595604167e-05lf), -2.149181239451561e-05lf), 4.2181743581959395e-05lf), -6.793509438744552e-05lf),
    0.00010561722789688179lf), -0.00016857246846089009lf), 0.0002712640603157904lf), -0.0004380350385282533lf),
    0.0007115249966243357lf), -0.001164411391056105lf), 0.0019229158707757688lf), -0.003212074219661212lf),
    0.0054464578588479945lf), -0.009425622444866466lf), 0.01679709863079318lf), -0.03130848750105256lf),
    0.06291140107456973lf), -0.14595989591430594lf), 0.4831289505409809lf);
}

// digamma(1 + x) = (x - DIGAMMA_ROOT) P(x - 1/2), for x from 0 to 1.
double digamma_series(const double t) {
  return fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t,
    fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, -0.00017404752601197043lf, 0.0002625487582721394lf),
    -0.00015026803195283524lf), 0.00022347435236190336lf), -0.00048288665599451036lf), 0.0007254408846521051lf),
    -0.0010374199764236806lf), 0.0015559661794823365lf), -0.0023453098278881273lf), 0.003519134857896262lf),
    -0.005279959695880521lf), 0.007926928992090358lf), -0.011908218400533906lf), 0.017907253635129884lf),
    -0.026975796737598815lf), 0.040760833757526lf), -0.06192213327354076lf), 0.09498872445632645lf),
    -0.14840492305390318lf), 0.2405424842407582lf), -0.4236274212814605lf), 0.951055876031833lf);
}

// digamma(x) = (x - DIGAMMA_NEGATIVE_ROOT) P(x + 1/2), for x from -0.625 to -0.375.
double negative_digamma_series(const double t) {
  return fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t,
    fma(t, fma(t, fma(t, 2936231.3001877093lf, -11586.779145526434lf), 492920.918124471lf), -2041.5747952828085lf),
    131718.35836455197lf), -536.9339110716136lf), 32762.348010764617lf), -133.78846802011398lf),
    8192.61456347444lf), -33.4619776147875lf), 2048.1537837966625lf), -8.388918369066031lf), 512.0739786982373lf),
    -2.151160511822091lf), 128.10139610982742lf), -0.6677994684540292lf), 32.237575136416744lf),
    -0.546024607825148lf), 8.937031623531025lf);
}

// digamma(1 / x) = -log(x) - x / 2 - x^2 P(x^2), for x from 0 to 0.125.
double far_digamma_series(const double t) {
  return fma(t, fma(t, fma(t, fma(t, fma(t, -0.017221503332288605lf, 0.007497208494808126lf),
    -0.004165856831650225lf), 0.00396824967277063lf), -0.008333333322695903lf), 0.08333333333332438lf);
}

// (x - 1) zeta(x) = 1/2 + x P(x), for x from -0.5 to 1.
double zeta_series(const double t) {
  return fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, -9.258502552729848e-12lf,
    1.5880419176353962e-10lf), -1.0606049571440392e-09lf), -4.853530097325086e-09lf), 1.743804098923878e-07lf),
    -1.4697618523164852e-06lf), -6.397502850923826e-07lf), 0.00012264139574712864lf), -0.0009058949764731003lf),
    -0.002393033477249604lf), 0.08423969474961973lf), 0.4189385332046727lf);
}
#endif
