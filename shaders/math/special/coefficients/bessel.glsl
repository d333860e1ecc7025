// Written by tools/coefficients. A vector's components sum to the constant.


// j0(x) = (x / 2)^0 (1 + x^2 P(x^2)), for x from 0 to 2.
float j0_series(const float t) {
  return fma(t, fma(t, fma(t, fma(t, -6.223838e-08, 6.7562755e-06), -0.00043397446), 0.015624951), -0.24999999);
}

// i0(x) = (x / 2)^0 (1 + x^2 P(x^2)), for x from 0 to 8.
float i0_series(const float t) {
  return fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, 5.665882e-17, 5.9413424e-15), 2.6213315e-12),
    4.630441e-10), 6.7983876e-08), 6.7796786e-06), 0.0004340404), 0.015624965), 0.25000003);
}

// y0(x) = 2 / pi (log(x) j0(x) - 0 / x) + x^0 P(x^2), for x from 0 to 2.
float y0_series(const float t) {
  return fma(t, fma(t, fma(t, fma(t, fma(t, 9.5465836e-08, -9.463402e-06), 0.0005385502), -0.016073937),
    0.17760602), -0.0738043);
}

// k0(x) = -log(x) i0(x) + 0 / x + x^0 P(x^2), for x from 0 to 1.
float k0_series(const float t) {
  return fma(t, fma(t, fma(t, fma(t, 1.5469448e-05, 0.0008453791), 0.025249254), 0.27898282), 0.11593152);
}

// sqrt(z) |j0(z) + i y0(z)| = P(x - 0.125), where x = 1 / (z + 2), for x from 0 to 0.25.
float modulus0_series(const float t) {
  return fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, -69.14477, -24.838322), -7.8855534), -3.5291078),
    -1.6633723), -0.67882246), -0.19745968), -0.027272757), 0.7965557);
}

// (z + 2) (the angle of j0(z) + i y0(z) - z + 1 pi / 4) = P(x - 0.125), where x = 1 / (z + 2), for x from 0 to 0.25.
float phase0_series(const float t) {
  return fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, -178.9651, -79.59996), -23.805216),
    -11.313901), -5.6270156), -2.4089103), -1.2539881), -0.7575636), -0.39420477), -0.16443625);
}

// sqrt(z) i0e(z) = P(x - 0.03125), where x = 1 / (z + 8), for x from 0 to 0.0625.
float far_i0_series(const float t) {
  return fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, 8.874053e+07, 6.2368495e+06), 243115.22),
    20459.014), 1903.0004), 156.5484), 12.981225), 1.0948764), 0.093106024), 0.40107107);
}

// sqrt(z) k0e(z) = P(x - 0.125), where x = 1 / (z + 3), for x from 0 to 0.25.
float far_k0_series(const float t) {
  return fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, -4.2313228e+07,
    -8.737166e+06), 421423.0), 56701.95), -40721.152), -8589.462), -1384.0068), -331.5277), -82.29769), -19.81713),
    -4.8744297), -1.2388589), -0.33121905), 1.2249349);
}

// j1(x) = (x / 2)^1 (1 + x^2 P(x^2)), for x from 0 to 2.
float j1_series(const float t) {
  return fma(t, fma(t, fma(t, fma(t, -1.0583686e-08, 1.3535254e-06), -0.00010850232), 0.0052083307), -0.125);
}

// i1(x) = (x / 2)^1 (1 + x^2 P(x^2)), for x from 0 to 8.
float i1_series(const float t) {
  return fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, 5.3830706e-18, 7.3168337e-16), 3.202597e-13),
    6.6554054e-11), 1.1318071e-08), 1.3561581e-06), 0.00010850798), 0.005208331), 0.125);
}

// y1(x) = 2 / pi (log(x) j1(x) - 1 / x) + x^1 P(x^2), for x from 0 to 2.
float y1_series(const float t) {
  return fma(t, fma(t, fma(t, fma(t, fma(t, 8.979153e-09, -9.972878e-07), 7.1665774e-05), -0.0029553482),
    0.05434872), -0.1960571);
}

// k1(x) = log(x) i1(x) + 1 / x + x^1 P(x^2), for x from 0 to 1.
float k1_series(const float t) {
  return fma(t, fma(t, fma(t, fma(t, -1.4964099e-06, -0.00011271792), -0.004642043), -0.08537076), -0.30796576);
}

// sqrt(z) |j1(z) + i y1(z)| = P(x - 0.125), where x = 1 / (z + 2), for x from 0 to 0.25.
float modulus1_series(const float t) {
  return fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, 928.39996, 362.59088), 111.11674),
    44.624744), 18.055977), 6.97371), 2.398826), 0.6326409), 0.084248535), 0.80193233);
}

// (z + 2) (the angle of j1(z) + i y1(z) - z + 3 pi / 4) = P(x - 0.125), where x = 1 / (z + 2), for x from 0 to 0.25.
float phase1_series(const float t) {
  return fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, -51.419895, -18.075977), 2.6077638), 6.3389554),
    5.2857504), 3.843697), 2.3897715), 1.2015922), 0.49425355);
}

// sqrt(z) i1e(z) = P(x - 0.03125), where x = 1 / (z + 8), for x from 0 to 0.0625.
float far_i1_series(const float t) {
  return fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, -1.5531587e+08, -1.1335337e+07), -557337.7),
    -49989.76), -4622.675), -399.8758), -34.930367), -3.081218), -0.27329966), 0.3926245);
}

// sqrt(z) k1e(z) = P(x - 0.125), where x = 1 / (z + 3), for x from 0 to 0.25.
float far_k1_series(const float t) {
  return fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t,
    8.045846e+09, 1.4433832e+09), -1.3373448e+08), -1.2258176e+07), 6.659356e+06), 1.0559524e+06), 142338.48),
    35637.484), 8061.956), 1747.5961), 389.30438), 87.27562), 19.771759), 4.5599437), 1.0820553), 1.3422532);
}

#ifdef FLOAT64

// j0(x) = (x / 2)^0 (1 + x^2 P(x^2)), for x from 0 to 2.
double j0_series(const double t) {
  return fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, -2.755921841049525e-17lf, 9.37417968495769e-15lf),
    -2.4027532214077556e-12lf), 4.70950130185111e-10lf), -6.781684002876301e-08lf), 6.7816840275359885e-06lf),
    -0.00043402777777765497lf), 0.015624999999999976lf), -0.25lf);
}

// i0(x) = (x / 2)^0 (1 + x^2 P(x^2)), for x from 0 to 8.
double i0_series(const double t) {
  return fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t,
    8.505884331792678e-34lf, 4.226304045265651e-31lf), 3.9281786549665957e-28lf), 2.590801551249811e-25lf),
    1.4967305811507173e-22lf), 7.242099587390225e-20lf), 2.896907954900323e-17lf), 9.38596605477718e-15lf),
    2.4028075630192527e-12lf), 4.709502795737006e-10lf), 6.781684027863376e-08lf), 6.781684027774457e-06lf),
    0.00043402777777778453lf), 0.015624999999999995lf), 0.25lf);
}

// y0(x) = 2 / pi (log(x) j0(x) - 0 / x) + x^0 P(x^2), for x from 0 to 2.
double y0_series(const double t) {
  return fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, 5.211430164480164e-17lf,
    -1.691974102057846e-14lf), 4.1435366311740914e-12lf), -7.693080200353842e-10lf), 1.0358476064524342e-07lf),
    -9.495005205926659e-06lf), 0.0005386026668624283lf), -0.016073968025938846lf), 0.17760601686906724lf),
    -0.07380429510868723lf);
}

// k0(x) = -log(x) i0(x) + 0 / x + x^0 P(x^2), for x from 0 to 1.
double k0_series(const double t) {
  return fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, 6.6102240660469335e-12lf, 1.2082711181952483e-09lf),
    1.627106825133638e-07lf), 1.4914719247542909e-05lf), 0.000846035090719872lf), 0.025248929932161452lf),
    0.27898287891460316lf), 0.11593151565841245lf);
}

// sqrt(z) |j0(z) + i y0(z)| = P(x - 0.125), where x = 1 / (z + 2), for x from 0 to 0.25.
double modulus0_series(const double t) {
  return fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t,
    fma(t, fma(t, fma(t, fma(t, -901612.6875876529lf, -803422.7413846283lf), -140724.1201665448lf),
    -34994.54015819948lf), -27326.63358002679lf), -9303.690294026335lf), -3840.0352032966584lf),
    -1643.9268772563598lf), -625.0189167415755lf), -273.99859896099707lf), -112.22563986048866lf),
    -45.89673038072142lf), -20.29258672776454lf), -8.441529906033244lf), -3.5848905304249135lf),
    -1.6579443808920475lf), -0.6785746237201471lf), -0.19748078548515277lf), -0.02727305182169609lf),
    0.7965557208662605lf);
}

// (z + 2) (the angle of j0(z) + i y0(z) - z + 1 pi / 4) = P(x - 0.125), where x = 1 / (z + 2), for x from 0 to 0.25.
double phase0_series(const double t) {
  return fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t,
    fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, -494597149.3688309lf, 1508967.0571831581lf),
    54932120.683322206lf), -8285370.905798907lf), -1876326.419314699lf), 246833.76238304534lf),
    -125401.52485027563lf), -13578.852155027633lf), -11784.559989521857lf), -5238.563275467649lf),
    -1407.6759667167232lf), -883.8321339231784lf), -310.9088375117988lf), -130.6111036848113lf),
    -63.91082825457043lf), -24.67847945419898lf), -11.57593285395054lf), -5.6200791713639555lf),
    -2.407033089021743lf), -1.2540117045575276lf), -0.7575690586359483lf), -0.3942047402470461lf),
    -0.1644362464506457lf);
}

// sqrt(z) i0e(z) = P(x - 0.03125), where x = 1 / (z + 8), for x from 0 to 0.0625.
double far_i0_series(const double t) {
  return fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t,
    fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, -4.762457865808905e+26lf,
    -2.642310015430655e+25lf), 2.7198030900614754e+24lf), 2.0755033930090063e+23lf), -3.4888927614657395e+21lf),
    -6.271717057940813e+20lf), -1.2699951423723583e+19lf), 4.3973170220909946e+17lf), 2.7487508861481548e+16lf),
    882735222757867.9lf), 39706415356892.516lf), 2313552820641.133lf), 140499677111.7547lf), 9222359288.845222lf),
    650587046.9514298lf), 48086372.27160575lf), 3675896.201141241lf), 288451.80842974305lf), 23108.734801974937lf),
    1882.452002055649lf), 155.4571805238921lf), 12.984915101520865lf), 1.095046245693417lf), 0.09310584201032031lf),
    0.4010710650668474lf);
}

// sqrt(z) k0e(z) = P(x - 0.125), where x = 1 / (z + 3), for x from 0 to 0.25.
double far_k0_series(const double t) {
  return fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t,
    fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t,
    -4.03252397352404e+19lf, -7.703597377064355e+18lf), 3.2260464359527777e+18lf), 5.797201375836044e+17lf),
    -1.4246692078964229e+17lf), -2.46320443785743e+16lf), 3421662256952989.5lf), 546528376375633.4lf),
    -71869499199853.11lf), -11564161488868.8lf), 383671926494.12946lf), 23907396134.411495lf),
    -26785046631.153946lf), -5281806464.189381lf), -912161177.5691875lf), -207077482.86460495lf),
    -47586806.72261788lf), -10607832.681533465lf), -2374068.85010531lf), -535355.761748476lf),
    -121378.21667257916lf), -27688.290529965154lf), -6362.6383530257735lf), -1474.8727069951747lf),
    -345.4794442092125lf), -81.97936291197031lf), -19.774722361445367lf), -4.874916228925927lf),
    -1.2389118463648758lf), -0.33121883303690225lf), 1.2249349523936164lf);
}

// j1(x) = (x / 2)^1 (1 + x^2 P(x^2)), for x from 0 to 2.
double j1_series(const double t) {
  return fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, 9.91909615105596e-16lf, -2.999716747937231e-13lf),
    6.72770868554624e-11lf), -1.1302803149478083e-08lf), 1.3563368006942518e-06lf), -0.0001085069444407727lf),
    0.005208333333331993lf), -0.12499999999999983lf);
}

// i1(x) = (x / 2)^1 (1 + x^2 P(x^2)), for x from 0 to 8.
double i1_series(const double t) {
  return fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t,
    5.156940660811272e-32lf, 2.3460990134014853e-29lf), 2.0461655957860655e-26lf), 1.2432377849389638e-23lf),
    6.58583475778363e-21lf), 2.8968304379716687e-18lf), 1.0428871380018978e-15lf), 3.003509082940078e-13lf),
    6.727861183715538e-11lf), 1.1302806709149747e-08lf), 1.3563368055758137e-06lf), 0.00010850694444438309lf),
    0.005208333333333422lf), 0.12499999999999996lf);
}

// y1(x) = 2 / pi (log(x) j1(x) - 1 / x) + x^1 P(x^2), for x from 0 to 2.
double y1_series(const double t) {
  return fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, -9.10908388461062e-16lf, 2.6459139659438245e-13lf),
    -5.647881715671627e-11lf), 8.931876281908905e-09lf), -9.926740573468653e-07lf), 7.164268749617077e-05lf),
    -0.0029553053360784278lf), 0.05434868816051002lf), -0.19605709064623894lf);
}

// k1(x) = log(x) i1(x) + 1 / x + x^1 P(x^2), for x from 0 to 1.
double k1_series(const double t) {
  return fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, -4.447173767910543e-13lf, -8.86264347869928e-11lf),
    -1.4030293143561346e-08lf), -1.5592886764881502e-06lf), -0.00011253607040265396lf), -0.004642182766464392lf),
    -0.08537071972865139lf), -0.3079657578292062lf);
}

// sqrt(z) |j1(z) + i y1(z)| = P(x - 0.125), where x = 1 / (z + 2), for x from 0 to 0.25.
double modulus1_series(const double t) {
  return fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t,
    fma(t, fma(t, fma(t, fma(t, fma(t, 38821446.76836468lf, 14302762.98405353lf), 2821669.7658562893lf),
    1007644.0446802002lf), 479980.9887455188lf), 196237.3911976767lf), 72059.04468953263lf), 28333.516492052928lf),
    11213.375047255924lf), 4377.679989182796lf), 1761.0317750923962lf), 703.0339361334825lf), 282.2390427050046lf),
    114.81670076221091lf), 45.75500600632937lf), 18.03023782888609lf), 6.9675365912942056lf), 2.398898034406021lf),
    0.6326517463977764lf), 0.08424847872542753lf), 0.8019323336560216lf);
}

// (z + 2) (the angle of j1(z) + i y1(z) - z + 3 pi / 4) = P(x - 0.125), where x = 1 / (z + 2), for x from 0 to 0.25.
double phase1_series(const double t) {
  return fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t,
    fma(t, fma(t, fma(t, fma(t, fma(t, -16397540.74478798lf, 7097090.423050821lf), -225957.61058129254lf),
    -345572.5527943983lf), 116562.5458777434lf), -13152.827885785855lf), 2023.1872967244608lf),
    350.62670733005143lf), -1025.7518083765863lf), -283.3724374191656lf), -269.6635576825314lf),
    -127.91975349472926lf), -42.61739442298058lf), -13.374698343930202lf), 2.530581729414308lf),
    6.283449850985982lf), 5.285835797943956lf), 3.843936824476712lf), 2.38977230965401lf), 1.2015919303694074lf),
    0.49425354504026425lf);
}

// sqrt(z) i1e(z) = P(x - 0.03125), where x = 1 / (z + 8), for x from 0 to 0.0625.
double far_i1_series(const double t) {
  return fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t,
    fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, 4.999900796848914e+26lf,
    2.6423865286322656e+25lf), -2.929654823901723e+24lf), -2.1125315267879536e+23lf), 4.211087431684256e+21lf),
    6.556861774181689e+20lf), 1.2024578183770606e+19lf), -5.106518439722691e+17lf), -3.0345212550628572e+16lf),
    -1038932725640563.9lf), -51319657170362.54lf), -3205011866807.759lf), -211787443647.2781lf),
    -15158904452.844572lf), -1156945563.1823466lf), -91957778.06546564lf), -7520861.1053618435lf),
    -628372.7655473977lf), -53363.77286559689lf), -4589.880637122535lf), -398.8015559112167lf),
    -34.93642241748152lf), -3.0813042085799687lf), -0.2732993537485793lf), 0.39262449420411655lf);
}

// sqrt(z) k1e(z) = P(x - 0.125), where x = 1 / (z + 3), for x from 0 to 0.25.
double far_k1_series(const double t) {
  return fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t,
    fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t,
    fma(t, fma(t, 7.4230750733744376e+22lf, 1.4970779804091334e+22lf), -6.7975170900402e+21lf),
    -1.345139607923266e+21lf), 3.256792398789593e+20lf), 6.351048817426997e+19lf), -9.145794172809068e+18lf),
    -1.7460957232022812e+18lf), 1.9423699198210093e+17lf), 3.665881557571911e+16lf), -2271172900105784.0lf),
    -405996345165150.5lf), 45299490571906.43lf), 8705668024804.766lf), 569022859963.6902lf), 129972421769.36812lf),
    37210696460.79742lf), 7904219507.2075205lf), 1641867903.0360627lf), 352682634.79859245lf), 76049108.41992582lf),
    16386564.654892892lf), 3538987.450683125lf), 766575.3458922122lf), 166586.32590669568lf), 36339.71844791916lf),
    7963.715954697279lf), 1755.0266192156346lf), 389.48961776346744lf), 87.22293663823896lf), 19.77164713050539lf),
    4.560050755765114lf), 1.0820553192651232lf), 1.3422531533667765lf);
}
#endif
